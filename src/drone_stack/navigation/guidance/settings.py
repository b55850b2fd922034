"""How a route is flown."""

from typing import Literal

from drone_stack.core.settings import Section, setting

CRAWL = 0.3  # m/s: slower, a vehicle's own drift wins


class GuidanceSettings(Section):
    speed: float = setting(2.0, "m/s", "Cruising speed", ge=CRAWL, le=20)
    return_speed_share: float = setting(0.35, "", "Of that, flying back tail first", gt=0, le=1)
    acceleration: float = setting(2.5, "m/s²", "In speeding up, braking and turning", gt=0)
    yaw_rate: float = setting(0.7, "rad/s", "Slow down where the route turns faster", gt=0)
    response_s: float = setting(0.33, "s", "Time constant of the vehicle's velocity loop", gt=0)
    integral_s: float = setting(1.5, "s", "And of its integrator: P gain / I gain", ge=0.1)
    command_delay_s: float = setting(0.07, "s", "From a command to the start of motion", ge=0)
    lookahead_share: float = setting(
        1.0, "", "Of the usual way to the target; less holds the line harder", ge=0.25, le=4
    )
    drag_area_per_kg: float = setting(0.0133, "m²/kg", "Drag coefficient x area / mass", gt=0)
    drag_tilt_deg: float = setting(33.0, "°", "Slow down where drag needs more tilt", gt=0, lt=60)
    corridor_m: float = setting(6.0, "m", "Further from the route than this is lost", gt=0)
    lost_after_s: float = setting(1.2, "s", "Lost after this long without a good fix", gt=0.4)
    max_sigma: float = setting(
        0.28, "keyframe spacings", "Lost when the position is less sure than this", gt=0
    )
    measured_height: bool = setting(
        False, "", "Odometry's height leans on a rangefinder: trust it over the camera's"
    )
    law: Literal["nlgl-x", "nlgl"] = setting("nlgl-x", "", "nlgl is the plain law, to compare")
