# Fly on for 90 seconds without a route, steering round what is in the way.
version: 1
steps:
  - take_off
  - explore: 90
  - land_here
