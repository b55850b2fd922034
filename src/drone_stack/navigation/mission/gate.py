"""The last check on every command."""

import math

import numpy as np

from drone_stack.core.data import Command
from drone_stack.core.geometry import limit_norm
from drone_stack.core.settings import Section, setting


class MissionSettings(Section):
    max_speed: float = setting(8.0, "m/s", "No command is faster", gt=0, le=20)
    max_climb: float = setting(2.5, "m/s", "Nor climbs or sinks faster", gt=0)
    max_yaw_rate: float = setting(1.5, "rad/s", "Nor turns faster", gt=0)
    max_data_age_s: float = setting(0.45, "s", "Hover when an input is older", gt=0, le=2)
    patience_s: float = setting(10.0, "s", "Land after hovering this long in trouble", gt=0)
    battery_reserve: float = setting(0.1, "", "Land at this share of charge", ge=0, lt=1)


def gated(command: Command, now: float, limits: MissionSettings) -> Command:
    """`command` within the limits and in its own direction; hover if it is not finite."""
    if not (np.isfinite(command.velocity).all() and math.isfinite(command.yaw_rate)):
        return Command(now)
    velocity = limit_norm(command.velocity, limits.max_speed)
    velocity = velocity * (limits.max_climb / max(abs(velocity[2]), limits.max_climb))
    yaw_rate = min(max(command.yaw_rate, -limits.max_yaw_rate), limits.max_yaw_rate)
    return Command(now, velocity, yaw_rate)
