"""3D-NLGL-X, reconstructed: the paper's Algorithm 1 is missing from its text.

The plain law flies at a virtual target a distance L along the path. The extension sets the speed
by curvature and drag, and feeds forward the tilt that the next bend and a gust will need. A
vehicle takes velocities, so that tilt is asked for as the velocity error that produces it.
"""

import math

import numpy as np

from drone_stack.core.data import Imu, Pose
from drone_stack.core.geometry import GRAVITY, Array, wrap_angle
from drone_stack.navigation.guidance.path import Path
from drone_stack.navigation.guidance.settings import GuidanceSettings

AIR_DENSITY = 1.225  # kg/m³
LOOKAHEAD_LAGS = 2.0  # L = 2 V T damps a first-order vehicle by 0.7, as Park's L1 law does
GUST_S = 1.5  # slower changes of drag are left to the vehicle's own integrator
MIN_SPEED_SHARE = 0.1  # so that the end is reached, and a headwind never stops the drone for good


class Drag:
    """Level drag per unit mass. Rotors push only along z, so the x and y accelerometers feel it."""

    def __init__(self) -> None:
        self.now = np.zeros(3)  # in `map`
        self._steady: Array | None = None
        self.gust = np.zeros(3)

    def update(self, imu: Imu, map_from_body: Array, elapsed: float) -> None:
        if not np.isfinite(imu.acceleration).all() or map_from_body[2, 2] < 0.5:
            return
        level = np.linalg.solve(map_from_body[:2, :2].T, imu.acceleration[:2])
        self.now = np.append(level, 0.0)
        steady = self.now if self._steady is None else self._steady
        self._steady = steady + min(elapsed / GUST_S, 1) * (self.now - steady)
        self.gust = self.now - self._steady

    def speed_limit(self, velocity: Array, direction: Array, settings: GuidanceSettings) -> float:
        """The ground speed along `direction` at which drag (Equation 5) takes all its tilt."""
        per_airspeed_squared = 0.5 * AIR_DENSITY * settings.drag_area_per_kg
        wind = velocity + self.now / math.sqrt(per_airspeed_squared * math.hypot(*self.now) + 1e-9)
        budget = GRAVITY * math.tan(math.radians(settings.drag_tilt_deg)) / per_airspeed_squared
        tailwind = float(wind @ direction)
        return tailwind + math.sqrt(max(budget - wind @ wind + tailwind**2, 0.0))


class Nlgl:
    def __init__(self, path: Path, settings: GuidanceSettings, scale_m: float) -> None:
        self.path, self._settings, self._scale_m = path, settings, scale_m
        self._lag_s = settings.response_s + settings.command_delay_s
        self._limits = path.speed_limits(settings.acceleration, settings.yaw_rate)

    def allowed_speed(self, along: float, cruise: float, velocity: Array, drag: Drag) -> float:
        soon = along + math.hypot(*velocity) * self._lag_s
        if self._settings.law == "nlgl":
            limit = math.sqrt(2 * self._settings.acceleration * max(self.path.length - soon, 0))
        else:
            bends = np.interp([along, soon], self.path.along, self._limits).min()
            limit = min(bends, drag.speed_limit(velocity, self.path.tangent(soon), self._settings))
        return min(max(limit, MIN_SPEED_SHARE * cruise, 0.2), cruise)

    def steer(
        self, pose: Pose, along: float, speed: float, ground_speed: float, drag: Drag
    ) -> tuple[Array, float]:
        """A velocity in `map`, and a yaw rate. `ground_speed` is measured, in the route's units."""
        path, lag = self.path, self._lag_s
        lookahead = max(LOOKAHEAD_LAGS * speed * lag, 0.6 * self._scale_m)
        target = path.point(along + lookahead)
        direction = _unit(target - pose.position)
        velocity = speed * direction
        if self._settings.law == "nlgl-x":
            # Swap the chord's lead for the one that this vehicle's lag needs: no corner is cut.
            lead = path.tangent(along + ground_speed * lag) - _unit(target - path.point(along))
            velocity = speed * _unit(direction + lead) - self._settings.response_s * drag.gust
        soon = along + ground_speed * (self._settings.command_delay_s + 0.1)
        turning = (path.yaw(soon + ground_speed * lag) - path.yaw(soon)) / lag
        return velocity, turning + 0.6 / lag * wrap_angle(path.yaw(along) - pose.yaw)


def _unit(vector: Array) -> Array:
    return vector / (math.hypot(*vector) + 1e-9)
