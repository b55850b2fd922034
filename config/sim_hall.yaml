# The simulated Tello-like vehicle, indoors.
guidance:
  speed: 0.4
  command_delay_s: 0.57
  acceleration: 0.4
  drag_area_per_kg: 0.046
  corridor_m: 3.5
mission:
  max_speed: 1.0
  max_climb: 0.5
  geofence_m: 50.0
  ceiling_m: 2.5
  corridor_m: 3.0
  when_blocked: land
