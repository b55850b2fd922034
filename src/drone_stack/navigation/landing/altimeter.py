"""Height above the ground, as distinct from whatever stands on it."""

import math

import numpy as np

from drone_stack.core.geometry import Array

STEP_M = 0.6  # a sudden rise of more than this is a car, a person or a roof
SLOPE = 0.1  # how much the ground may have risen for each metre flown without seeing it
DRIFT = 0.03  # m/s, the same for the odometry's height


class Altimeter:
    """Keeps the ground's level in the odometry frame, so that odometry bridges gaps."""

    def __init__(self, level: float | None = None) -> None:
        """`level` is the ground's z, where the autopilot's height can be believed."""
        self.level = level
        self.surface = level  # z of whatever was last beneath
        self.measured_at = -math.inf
        self._last_on_ground: tuple[float, Array] | None = None

    def measure(
        self, stamp: float, position: Array, attitude: Array, distance_m: float
    ) -> Array | None:
        """Take in a range. Returns x, y of what it hit, if that stands above the ground."""
        if not 0 < distance_m < math.inf:
            return None
        hit: Array = position - distance_m * attitude[:, 2]
        self.surface, self.measured_at = float(hit[2]), stamp
        if self._last_on_ground is not None:
            then, there = self._last_on_ground
            flown = float(np.linalg.norm(hit[:2] - there[:2]))
            if hit[2] - there[2] > STEP_M + SLOPE * flown + DRIFT * (stamp - then):
                return hit[:2]
        self.level, self._last_on_ground = float(hit[2]), (stamp, hit)
        return None
