"""3D-NLGL-X, reconstructed: the paper's Algorithm 1 is missing from its text.

The plain law flies at a virtual target a distance L along the path. The extension sets the speed
by curvature and drag, and feeds forward the tilt that the next bend and a gust will need. A
vehicle takes velocities, so that tilt is asked for as the velocity error that produces it.
"""

import math
from collections import deque

import numpy as np

from drone_stack.core.data import Imu, Pose
from drone_stack.core.geometry import GRAVITY, Array, limit_norm, wrap_angle
from drone_stack.core.stage import TICK_S
from drone_stack.navigation.guidance.path import Path
from drone_stack.navigation.guidance.settings import GuidanceSettings

AIR_DENSITY = 1.225  # kg/m³
LOOKAHEAD_LAGS = 2.0  # L = 2 V T damps a first-order vehicle by 0.7, as Park's L1 law does
TRIM_GAIN, MAX_TRIM = 0.08, 0.2  # the first is over the lag squared, the second in m/s
PREDICTED_SHARE = 0.9  # of the command delay
BEND_S = 0.25  # twice the time that leaning takes
MIN_SPEED_SHARE = 0.1  # so that the end is reached, and a headwind never stops the drone for good


def level_drag(imu: Imu | None, map_from_body: Array) -> Array:
    """Drag per unit mass in `map`. Rotors push only along z, so the other two axes feel it."""
    if imu is None or not np.isfinite(imu.acceleration).all() or map_from_body[2, 2] < 0.5:
        return np.zeros(3)
    return np.append(np.linalg.solve(map_from_body[:2, :2].T, imu.acceleration[:2]), 0.0)


def drag_speed_limit(
    drag: Array, velocity: Array, direction: Array, settings: GuidanceSettings
) -> float:
    """The ground speed along `direction` at which drag (Equation 5) takes all the tilt allowed."""
    per_airspeed_squared = 0.5 * AIR_DENSITY * settings.drag_area_per_kg
    wind = velocity + drag / math.sqrt(per_airspeed_squared * math.hypot(*drag) + 1e-9)
    budget = GRAVITY * math.tan(math.radians(settings.drag_tilt_deg)) / per_airspeed_squared
    tailwind = float(wind @ direction)
    return tailwind + math.sqrt(max(budget - float(wind @ wind) + tailwind**2, 0.0))


class Nlgl:
    """`steer` is called once a tick."""

    def __init__(self, path: Path, settings: GuidanceSettings, scale_m: float) -> None:
        self.path, self._settings, self._scale_m = path, settings, scale_m
        self._lag_s = settings.response_s + settings.command_delay_s
        self._limits = path.speed_limits(settings.acceleration, settings.yaw_rate)
        self._under_way: deque[Array] = deque(maxlen=int(settings.command_delay_s / TICK_S))
        self._trim = np.zeros(3)  # for a steady drift that the filter does not see
        self._held_tilt: Array | None = None  # what the vehicle's integrator has taken over

    def allowed_speed(self, along: float, cruise: float, velocity: Array, drag: Array) -> float:
        settings, soon = self._settings, along + math.hypot(*velocity) * self._lag_s
        if settings.law == "nlgl":
            limit = math.sqrt(2 * settings.acceleration * max(self.path.length - soon, 0))
        else:
            bends = np.interp([along, soon], self.path.along, self._limits).min()
            limit = min(bends, drag_speed_limit(drag, velocity, self.path.tangent(soon), settings))
        return min(max(limit, MIN_SPEED_SHARE * cruise, 0.2), cruise)

    def steer(
        self, pose: Pose, along: float, speed: float, ground_speed: float, drag: Array
    ) -> tuple[Array, float]:
        """A velocity in `map`, and a yaw rate. `ground_speed` is measured, in the route's units."""
        path, lag = self.path, self._lag_s
        pace = max(ground_speed, 0.65 * speed)  # in the route's units, which may not be metres
        # Corrections that are still on their way to the vehicle count as made (a Smith predictor),
        # so a slow link costs little of the loop's speed.
        position = pose.position + TICK_S * pace / max(speed, pace, 1e-6) * sum(self._under_way)
        loop_lag = lag - PREDICTED_SHARE * TICK_S * len(self._under_way)
        lookahead = max(LOOKAHEAD_LAGS * pace * loop_lag, 0.6 * self._scale_m)
        target = path.point(along + self._settings.lookahead_share * lookahead)
        direction = _unit(target - position)
        soon = along + ground_speed * self._settings.command_delay_s  # where it will obey
        velocity = speed * direction
        if self._settings.law == "nlgl-x":
            # The chord to the target cuts corners: swap it for the path's own direction.
            correction = direction - _unit(target - path.point(along))
            self._under_way.append(speed * correction)
            direction = path.tangent(soon) + correction
            velocity = speed * _unit(direction) + self._tilt(soon, speed, ground_speed, drag)
            error = path.point(along) - pose.position
            if speed > 0 and math.hypot(*error) < lookahead / 2:
                self._trim = limit_norm(
                    self._trim + TRIM_GAIN * error / loop_lag**2 * TICK_S, MAX_TRIM
                )
            velocity += self._trim
        turning = (path.yaw(soon + ground_speed * lag) - path.yaw(soon)) / lag
        return velocity, turning + 0.6 / lag * wrap_angle(path.yaw(along) - pose.yaw)

    def _tilt(self, along: float, speed: float, ground_speed: float, drag: Array) -> Array:
        """The extra velocity that makes the vehicle lean into the bend ahead, and into a gust."""
        turn = self.path.tangent(along + ground_speed * BEND_S) - self.path.tangent(along)
        wanted = speed * turn / BEND_S - drag
        held = wanted if self._held_tilt is None else self._held_tilt
        self._held_tilt = held + TICK_S / self._settings.integral_s * (wanted - held)
        return np.asarray(self._settings.response_s * (wanted - self._held_tilt))


def _unit(vector: Array) -> Array:
    return vector / (math.hypot(*vector) + 1e-9)
