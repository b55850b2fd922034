# The DJI Tello, indoors.
guidance:
  speed: 0.5
  command_delay_s: 0.72  # the Tello's own half second, and the link's share
  response_s: 0.55
  max_sigma: 0.6  # it drifts as much in a hover, so it flies on through damaged video
  lookahead_share: 0.55  # its drift wanders
  measured_height: true
  acceleration: 0.4
  drag_area_per_kg: 0.046
  corridor_m: 1.5
avoidance:
  range_m: 2.5
  margin_m: 0.3
  detour_m: 0.0  # stop and wait
  speed: 0.3
  braking: 0.4
  reaction_s: 1.0
steering:
  speed: 0.5
  creep_speed: 0.3
  max_yaw_rate: 1.0
  reaction: 1.2
  braking: 0.8
  max_age: 0.8
floor:
  check: true
mission:
  max_speed: 0.8
  max_climb: 0.5
  max_yaw_rate: 1.0
  geofence_m: 30.0  # about as far as its Wi-Fi carries video
  ceiling_m: 2.0
  corridor_m: 1.2
  max_data_age_s: 0.8  # frames are a quarter of a second old when they arrive
  when_blocked: land
teleop:
  speed: 0.8
  climb: 0.5
  yaw_rate: 0.8
recorder:
  exact: false
