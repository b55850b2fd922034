# A first test of a vehicle: up, ten seconds on the spot, and down.
version: 1
steps:
  - take_off
  - hold: 10
  - land_here
