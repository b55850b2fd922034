# Repeat the route, then find safe ground near its end and land there.
version: 1
steps: [take_off, follow_route, land_safely]
