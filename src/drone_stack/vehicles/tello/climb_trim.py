"""Makes it climb as it is told, by the rangefinder. Its own idea of level flight drifts."""

import math
from collections import deque

import numpy as np

LAG_S = 0.85  # from a stick to the middle of its effect
GAIN = 0.5  # 1/s: with that lag, more would overshoot
MAX_TRIM = 0.2  # m/s
BROKEN_S = 0.5  # after a longer pause in commands or heights, the two cannot be compared


class ClimbTrim:
    def __init__(self) -> None:
        self._asked: deque[tuple[float, float]] = deque()  # times and rates of climb
        self._stamp, self._height_m = -math.inf, 0.0
        self._trim = 0.0

    def trimmed(self, now: float, climb: float) -> float:
        if self._asked and now - self._asked[-1][0] > BROKEN_S:
            self._asked.clear()
        self._asked.append((now, climb))
        while len(self._asked) > 1 and self._asked[1][0] <= now - LAG_S:
            self._asked.popleft()
        return climb + self._trim

    def measured(self, stamp: float, height_m: float) -> None:
        elapsed, climbed_m = stamp - self._stamp, height_m - self._height_m
        self._stamp, self._height_m = stamp, height_m
        if not self._asked or max(elapsed, stamp - self._asked[-1][0]) > BROKEN_S:
            return
        asked_at, climb = self._asked[0]
        if stamp - asked_at >= LAG_S:
            trim = self._trim + GAIN * (climb * elapsed - climbed_m)
            self._trim = float(np.clip(trim, -MAX_TRIM, MAX_TRIM))
