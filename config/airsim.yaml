# AirSim's SimpleFlight quadcopter. Keys that are left out keep their defaults (docs/reference.md).
guidance:
  speed: 3.0
  response_s: 0.45  # these two are of SimpleFlight within the driver's own velocity loop
  integral_s: 2.0
  command_delay_s: 0.15
  acceleration: 2.0
  drag_tilt_deg: 25.0  # it leans 33° at most
teleop:
  speed: 4.0
  climb: 1.5
recorder:
  exact: false
