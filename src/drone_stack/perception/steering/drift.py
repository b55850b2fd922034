"""The error in odometry's velocity, from the direction in which the camera sees itself move."""

import numpy as np

from drone_stack.core.geometry import Array, limit_norm

SPREAD_M_S = 0.07  # of each component, before anything is seen
MEMORY_S = 30.0
MAX_M_S = 0.15
MIN_PAIRS = 15
MIN_AGREED = 0.55  # share of them that must fit the answer
RAY_ERROR_RAD = 0.002
TURN_ERROR_RAD = 0.004  # of the attitude, from one view to the other
INDEPENDENT_PAIRS = 6.0  # what a frame counts for: its corners err together, as do its neighbours
FULL_PAIRS = 60  # with fewer, it counts for less
MIN_STEP_M = 0.04  # a shorter one has no direction to speak of


class Drift:
    """A Kalman filter. It learns the error across the line of flight, and the rest at each turn."""

    def __init__(self) -> None:
        self.velocity = np.zeros(3)  # reported less true, in the odometry frame
        self._covariance = SPREAD_M_S**2 * np.eye(3)

    def update(self, pairs: Array, moved: Array, span_s: float, interval_s: float) -> None:
        """`pairs` (n, 2, 3) are unit rays to the same points before and after odometry `moved`."""
        kept = np.exp(-interval_s / MEMORY_S)
        self.velocity = kept * self.velocity
        self._covariance = kept**2 * self._covariance + (1 - kept**2) * SPREAD_M_S**2 * np.eye(3)
        if len(pairs) < MIN_PAIRS:
            return
        prior = np.eye(6) / TURN_ERROR_RAD**2
        prior[:3, :3] = np.linalg.inv(self._covariance)
        before, after = pairs[:, 0], pairs[:, 1]
        normals = np.cross(before, after)
        change = np.zeros(6)  # to the velocity, and a small turn of the later rays
        for tolerance in (4, 2, 1):
            step = moved - (self.velocity + change[:3]) * span_s
            length = np.hypot(np.linalg.norm(step), MIN_STEP_M)
            way = step / length
            # Both rays and the step lie in one plane.
            across = np.cross(way, before)
            scale = 1 / np.hypot(np.linalg.norm(across, axis=1), 0.1)
            by_turn = np.cross(after, across)
            misses = normals @ way
            by_velocity = (misses[:, None] * way - normals) * span_s / length
            errors = (misses + by_turn @ change[3:]) * scale
            slopes = np.hstack([by_velocity, by_turn]) * scale[:, None]
            trust = 1 / (1 + (errors / (tolerance * RAY_ERROR_RAD)) ** 2) / RAY_ERROR_RAD**2
            weighted = slopes.T * trust * INDEPENDENT_PAIRS / max(len(pairs), FULL_PAIRS)
            information = prior + weighted @ slopes
            change -= np.linalg.solve(information, weighted @ errors + prior @ change)
        if np.mean(np.abs(errors) < RAY_ERROR_RAD) < MIN_AGREED:
            return
        self.velocity = limit_norm(self.velocity + change[:3], MAX_M_S)
        self._covariance = np.linalg.inv(information)[:3, :3]
