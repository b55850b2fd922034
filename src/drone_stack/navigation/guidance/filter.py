"""Blends late visual fixes with odometry.

The state is held at the capture time of the last fix, and carried to the present with odometry
whenever it is asked for. So a fix counts at the moment that its frame was taken.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from drone_stack.core.data import Pose
from drone_stack.core.geometry import Array, rotation, wrap_angle

POSITION, YAW, SCALE, BIAS = slice(0, 3), 3, 4, slice(5, 8)
OBSERVED = slice(0, 4)
INITIAL_SIGMAS = np.array([0, 0, 0, 0, 0.1, 0.12, 0.12, 0.12])
# Random walks. Those per metre stand for the bends in the route's own frame.
SIGMAS_PER_ROOT_S = np.array([0.03, 0.03, 0.03, 0.003, 0.005, 0.03, 0.03, 0.03])
SIGMAS_PER_ROOT_M = np.array([0.05, 0.03, 0.03, 0.001, 0.003, 0, 0, 0])
# Shares of the initial and the timed sigmas that remain where a rangefinder gives the height.
MEASURED_HEIGHT = np.array([1, 1, 0.33, 1, 1, 1, 1, 0.04])
OUTLIER_CHI2 = 23.5  # one good fix in 10,000 is further out, with four degrees of freedom
AGREEING_FIXES = 3


@dataclass(frozen=True)
class Estimate:
    """Position and yaw in `map`, odometry's scale, and its velocity bias in `map`."""

    state: Array
    covariance: Array
    odometry: Pose  # at the same moment
    fixes: int = 1
    shares: Array | float = 1.0

    @property
    def pose(self) -> Pose:
        return Pose(self.odometry.stamp, self.state[POSITION], float(self.state[YAW]))

    @property
    def position_sigma_m(self) -> float:
        return math.sqrt(self.covariance.diagonal()[POSITION].max())

    def carried_to(self, odometry: Pose) -> "Estimate":
        elapsed = max(odometry.stamp - self.odometry.stamp, 0.0)
        turn = rotation(yaw=self.state[YAW] - self.odometry.yaw)
        step = turn @ (odometry.position - self.odometry.position)
        state, slope = self.state.copy(), np.eye(len(self.state))
        state[POSITION] += self.state[SCALE] * step + self.state[BIAS] * elapsed
        state[YAW] += wrap_angle(odometry.yaw - self.odometry.yaw)
        slope[POSITION, YAW] = self.state[SCALE] * np.array([-step[1], step[0], 0])
        slope[POSITION, SCALE], slope[POSITION, BIAS] = step, elapsed * np.eye(3)
        noise = (self.shares * SIGMAS_PER_ROOT_S) ** 2 * elapsed
        noise += SIGMAS_PER_ROOT_M**2 * math.hypot(*step)
        covariance = slope @ self.covariance @ slope.T + np.diag(noise)
        return replace(self, state=state, covariance=covariance, odometry=odometry)

    def corrected(self, seen: Pose, noise: Array) -> "Estimate | None":
        """None if `seen` is an outlier."""
        surprise = np.append(seen.position, seen.yaw) - self.state[OBSERVED]
        surprise[YAW] = wrap_angle(surprise[YAW])
        information = np.linalg.inv(self.covariance[OBSERVED, OBSERVED] + noise)
        if not surprise @ information @ surprise <= OUTLIER_CHI2:
            return None
        gain = self.covariance[:, OBSERVED] @ information
        covariance = self.covariance - gain @ self.covariance[OBSERVED]
        symmetric = (covariance + covariance.T) / 2
        state = self.state + gain @ surprise
        return replace(self, state=state, covariance=symmetric, fixes=self.fixes + 1)


class RouteFilter:
    """An outlier starts a rival estimate, which takes over only if the next fixes agree with it."""

    def __init__(self, measured_height: bool = False) -> None:
        self._shares = MEASURED_HEIGHT if measured_height else 1.0
        self.estimate: Estimate | None = None
        self._rival: Estimate | None = None

    def fuse(self, seen: Pose, noise: Array, odometry: Pose) -> bool:
        """Whether the estimate now rests on this fix. `odometry` is at the fix's capture time."""
        if self.estimate and (better := self.estimate.carried_to(odometry).corrected(seen, noise)):
            self.estimate, self._rival = better, None
            return True
        rival = self._rival and self._rival.carried_to(odometry).corrected(seen, noise)
        self._rival = rival or self._begin(seen, noise, odometry)
        if self._rival.fixes < AGREEING_FIXES:
            return False
        self.estimate, self._rival = self._rival, None
        return True

    def _begin(self, seen: Pose, noise: Array, odometry: Pose) -> Estimate:
        covariance = np.diag((self._shares * INITIAL_SIGMAS) ** 2)
        covariance[OBSERVED, OBSERVED] = noise
        state = np.array([*seen.position, seen.yaw, 1, 0, 0, 0])
        return Estimate(state, covariance, odometry, shares=self._shares)
