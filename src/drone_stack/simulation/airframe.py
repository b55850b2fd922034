"""The two simulated vehicles. The published figures are defined by these numbers."""

import math
from dataclasses import dataclass

from drone_stack.core.camera import Camera


@dataclass(frozen=True)
class Airframe:
    mass_kg: float
    radius_m: float
    drag_area_m2: float
    max_speed: float  # m/s
    command_delay_s: float
    takeoff_height_m: float
    front_camera: Camera
    down_camera: Camera | None
    reported_speed_scale: float = 1.0  # a steady error, on top of each flight's own
    reported_speed_step: float = 0.0  # m/s
    dropout_rate: float = 0.0  # share of odometry reports that read zero


MAX_TILT_RAD = math.radians(45)
HALF_HEIGHT_M = 0.04
FRAME_DELAY_S = 0.1

_WIDE = Camera.from_fov(320, 240, math.radians(90))

QUADCOPTER = Airframe(1.5, 0.15, 0.02, 12.0, 0.0, 2.0, _WIDE, _WIDE)
TELLO_LIKE = Airframe(
    mass_kg=0.087,
    radius_m=0.09,
    drag_area_m2=0.004,
    max_speed=1.0,
    command_delay_s=0.5,
    takeoff_height_m=0.8,
    front_camera=Camera.from_fov(320, 240, math.radians(55)),
    down_camera=None,
    reported_speed_scale=0.7,
    reported_speed_step=0.1,
    dropout_rate=0.05,
)
