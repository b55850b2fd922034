"""The last check on every command."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from drone_stack.core.data import Command
from drone_stack.core.geometry import Array, limit_norm
from drone_stack.core.settings import Section, setting
from drone_stack.core.stage import TICK_S


class MissionSettings(Section):
    max_speed: float = setting(8.0, "m/s", "No command is faster", gt=0, le=20)
    max_climb: float = setting(2.5, "m/s", "Nor climbs or sinks faster", gt=0)
    max_yaw_rate: float = setting(1.5, "rad/s", "Nor turns faster", gt=0)
    max_acceleration: float = setting(6.0, "m/s²", "Nor changes faster, except to slow down", gt=0)
    geofence_m: float = setting(1000.0, "m", "Land rather than go further from take-off", gt=0)
    ceiling_m: float = setting(50.0, "m", "Climb no higher above the ground", gt=0)
    corridor_m: float = setting(5.0, "m", "On a route, move no further from it", gt=0)
    stopping_s: float = setting(1.5, "s", "Near those three, go no faster than room / this", gt=0)
    max_data_age_s: float = setting(0.45, "s", "Hover when an input is older", gt=0, le=2)
    max_odometry_jump_m: float = setting(1.0, "m", "Hover when odometry leaps further", gt=0)
    patience_s: float = setting(10.0, "s", "Land after hovering this long in trouble", gt=0)
    battery_to_start: float = setting(0.3, "", "Take off with no less charge", ge=0, le=1)
    battery_reserve: float = setting(0.2, "", "Give up and land at this charge", ge=0, lt=1)
    battery_critical: float = setting(0.05, "", "At this, land on whatever is beneath", ge=0, lt=1)
    divert_s: float = setting(90.0, "s", "An abort seeks safe ground so long; 0 never does", ge=0)
    when_blocked: Literal["return", "land"] = setting("return", "", "If the route stays blocked")


class Bound(NamedTuple):
    """A limit that lies `room_m` away along `outwards`, a level unit vector."""

    outwards: Array
    room_m: float


def gated(command: Command, now: float, limits: MissionSettings) -> Command:
    """`command` within the speed limits and in its own direction; hover if it is not finite."""
    if not command.finite:
        return Command(now)
    largest = max(np.abs(command.velocity).max(), limits.max_speed)  # so that no norm overflows
    velocity = limit_norm(command.velocity * (limits.max_speed / largest), limits.max_speed)
    velocity = velocity * (limits.max_climb / max(abs(velocity[2]), limits.max_climb))
    yaw_rate = min(max(command.yaw_rate, -limits.max_yaw_rate), limits.max_yaw_rate)
    return Command(now, velocity, yaw_rate)


class Gate:
    """Called once a tick. It never keeps a drone from slowing down, so hover is instant."""

    def __init__(self, limits: MissionSettings) -> None:
        self._limits, self._last = limits, Command(-math.inf)

    def __call__(
        self,
        command: Command,
        now: float,
        bounds: Iterable[Bound] = (),
        headroom_m: float = math.inf,
    ) -> Command:
        limits, last = self._limits, self._last.velocity
        elapsed = min(max(now - self._last.stamp, 0.0), TICK_S)  # a late tick earns no leap
        command = gated(command, now, limits)
        # Any point from the last command back to a standstill is free; the rest is a step from it.
        free = last * np.clip(command.velocity @ last / (last @ last + 1e-12), 0, 1)
        velocity = free + limit_norm(command.velocity - free, limits.max_acceleration * elapsed)
        velocity[2] = min(velocity[2], max(headroom_m, 0) / limits.stopping_s)
        for outwards, room_m in bounds:
            allowed, asked = max(room_m, 0) / limits.stopping_s, velocity @ outwards
            if asked > allowed:
                velocity[:2] *= allowed / asked
        self._last = Command(now, velocity, command.yaw_rate)
        return self._last
