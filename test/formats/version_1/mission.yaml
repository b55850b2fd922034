version: 1
steps:
  - take_off
  - hold: 0.5
  - land_here
