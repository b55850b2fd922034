# The simulated 1.5 kg quadcopter. Keys that are left out keep their defaults (docs/reference.md).
guidance:
  speed: 5.6
mission:
  geofence_m: 3500.0  # the longest course is 3000 m
