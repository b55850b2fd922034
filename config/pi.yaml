# A multicopter that carries a Raspberry Pi, flown slowly. Your own file goes on top: docs/pi.md.
guidance:
  speed: 2.0
landing_zone:
  speed: 2.0
  vertical_speed: 1.5  # both autopilots sink no faster, as they come
mission:
  max_speed: 3.0
  max_climb: 1.5
  max_yaw_rate: 1.0
  max_acceleration: 2.5  # ArduPilot's own
  geofence_m: 200.0
  ceiling_m: 30.0
recorder:
  exact: false
teleop:
  speed: 3.5
  climb: 1.5
