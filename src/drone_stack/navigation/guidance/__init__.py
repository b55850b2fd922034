"""Following a route: the filter, the path and 3D-NLGL-X."""
