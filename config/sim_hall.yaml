# The simulated Tello-like vehicle, indoors.
guidance:
  speed: 0.4
  command_delay_s: 0.52
  lookahead_share: 0.4  # its drift is a quarter of its speed, and wanders
  acceleration: 0.4
  drag_area_per_kg: 0.046
  corridor_m: 3.5
avoidance:
  range_m: 2.5
  margin_m: 0.3
  detour_m: 0.0  # stop and wait
  speed: 0.3
  braking: 0.4
  reaction_s: 1.0
mission:
  max_speed: 1.0
  max_climb: 0.5
  geofence_m: 50.0
  ceiling_m: 2.5
  corridor_m: 3.0
  when_blocked: land
