"""The settings of reactive flight."""

from drone_stack.core.settings import Section, setting


class SteeringSettings(Section):
    model: str = setting("", "", "A steering model file; empty for the shipped one")
    speed: float = setting(1.5, "m/s", "Speed with a clear way ahead", gt=0, le=5)
    creep_speed: float = setting(0.4, "m/s", "Speed at high risk where room is seen", ge=0, le=1)
    max_yaw_rate: float = setting(1.5, "rad/s", "Fastest turn", gt=0, le=3)
    radius: float = setting(0.25, "m", "Half the drone's width, plus a margin", gt=0, le=2)
    reaction: float = setting(0.5, "s", "From a frame's capture until braking bites", ge=0, le=3)
    braking: float = setting(2.0, "m/s²", "Deceleration to count on", gt=0, le=10)
    stuck_after: float = setting(45.0, "s", "Time with no new ground before giving up", gt=0)
    max_age: float = setting(0.5, "s", "Oldest frame or odometry to fly on", gt=0, le=2)
