"""Coming to rest without sliding sideways, and then staying there."""

import math

import numpy as np

from drone_stack.core.geometry import Array

STILL = 0.3  # m/s
GAIN = 1.2  # 1/s: a Tello, the slowest to obey, would swing with more
MAX_CLIMB = 0.3  # m/s: the rangefinder also sees what passes beneath
REACH_M = 1.0  # further from the spot, it is the estimate that has moved


class Station:
    """One hover. Vectors are in `map`."""

    def __init__(self) -> None:
        self._spot: Array | None = None
        self._off_route: Array | None = None  # as the braking began

    def velocity(self, here: Array, off_route: Array | None, speed: float) -> Array:
        if self._spot is not None and math.dist(here, self._spot) <= REACH_M:
            x, y, z = GAIN * (self._spot - here)
            return np.array([x, y, np.clip(z, -MAX_CLIMB, MAX_CLIMB)])
        slid = self._slid(off_route)
        self._spot = here - slid if speed < STILL else None
        if self._spot is not None:
            self._off_route = None
        return -GAIN * slid

    def _slid(self, off_route: Array | None) -> Array:
        """Braking hard in a wind, a bare hover slides sideways as far as a gate's post."""
        if off_route is not None and self._off_route is not None:
            slid = (off_route - self._off_route) * (1, 1, 0)
            if math.hypot(*slid) <= REACH_M:
                return np.asarray(slid)
        self._off_route = off_route
        return np.zeros(3)
