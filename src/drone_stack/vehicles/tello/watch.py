"""Notices velocities whose sign or frame is wrong: they point away from the sticks."""

import math
from collections import deque

import numpy as np

from drone_stack.core.geometry import Array

SETTLED_S = 1.2  # from a stick to its velocity
LEAST_COMMAND, LEAST_SPEED = 0.2, 0.1  # m/s: the state counts in steps of 0.1
SAME_WAY, ANOTHER_WAY = math.cos(math.radians(30)), math.cos(math.radians(60))
CONVINCED_AFTER = 8  # more states against than for


class Watch:
    def __init__(self) -> None:
        self._directions: deque[tuple[float, Array]] = deque()  # zero for too slow a command
        self._against = 0
        self.alarmed = False

    def commanded(self, now: float, velocity: Array) -> None:
        speed = math.hypot(*velocity)
        self._directions.append((now, velocity / speed if speed >= LEAST_COMMAND else np.zeros(3)))
        while len(self._directions) > 1 and self._directions[1][0] <= now - SETTLED_S:
            self._directions.popleft()

    def measured(self, now: float, velocity: Array) -> None:
        """Both velocities are in the level frame."""
        speed = math.hypot(*velocity)
        if speed < LEAST_SPEED or not self._directions:
            return
        (since, _), (until, direction) = self._directions[0], self._directions[-1]
        steady = all(earlier @ direction > SAME_WAY for _, earlier in self._directions)
        if steady and until - since >= SETTLED_S and now - until < SETTLED_S:
            against = velocity @ direction < ANOTHER_WAY * speed
            self._against = max(self._against + (1 if against else -1), 0)
            self.alarmed |= self._against >= CONVINCED_AFTER
