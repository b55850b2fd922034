# The simulated 1.5 kg quadcopter. Keys that are left out keep their defaults (docs/reference.md).
guidance:
  speed: 5.6
