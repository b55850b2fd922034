"""Recent odometry, so that a late frame can be matched with the moment that it was taken."""

import bisect
from collections.abc import Iterable
from typing import Any

import numpy as np

from drone_stack.core.data import Imu, Odometry, Pose
from drone_stack.core.geometry import Array, euler_angles, heading, rotation, wrap_angle

MAX_GAP_S = 0.5  # further than this from any sample, there is no answer


class OdometryLog:
    def __init__(self, keep_s: float = 10.0) -> None:
        self._keep_s = keep_s
        self._odometry: list[Odometry] = []
        self._imu: list[Imu] = []

    def add(self, odometry: Iterable[Odometry], imu: Iterable[Imu] = ()) -> None:
        for sample in odometry:
            self._append(self._odometry, sample)
        for reading in imu:
            if reading.attitude is not None:
                self._append(self._imu, reading)

    def pose_at(self, stamp: float) -> Pose | None:
        if (pair := _around(self._odometry, stamp)) is None:
            return None
        before, after, share = pair
        yaw = heading(before.attitude)
        yaw += share * wrap_angle(heading(after.attitude) - yaw)
        return Pose(stamp, before.position + share * (after.position - before.position), yaw)

    def tilt_at(self, stamp: float) -> Array | None:
        """`level_from_body`, from the IMU or else from the odometry."""
        if (pair := _around(self._imu, stamp) or _around(self._odometry, stamp)) is None:
            return None
        before, after, share = pair
        first, second = euler_angles(before.attitude), euler_angles(after.attitude)
        return rotation(
            *(a + share * wrap_angle(b - a) for a, b in zip(first[:2], second, strict=False))
        )

    def _append(self, log: list[Any], sample: Odometry | Imu) -> None:
        values: tuple[Any, ...] = (sample.attitude, getattr(sample, "position", 0.0))
        if all(np.isfinite(value).all() for value in values) and (
            not log or sample.stamp > log[-1].stamp
        ):
            log.append(sample)
            while log[0].stamp < sample.stamp - self._keep_s:
                del log[0]


def _around(log: list[Any], stamp: float) -> tuple[Any, Any, float] | None:
    """The samples on either side of `stamp`, and how far it lies from the first to the second."""
    if not log:
        return None
    index = bisect.bisect(log, stamp, key=lambda sample: sample.stamp)
    before, after = log[max(index - 1, 0)], log[min(index, len(log) - 1)]
    if min(abs(stamp - before.stamp), abs(stamp - after.stamp)) > MAX_GAP_S:
        return None
    span = after.stamp - before.stamp
    return before, after, (stamp - before.stamp) / span if span else 0.0


def moved(pose: Pose, before: Pose, after: Pose) -> Pose:
    """`pose` after the motion that odometry saw from `before` to `after`."""
    step = rotation(yaw=pose.yaw - before.yaw) @ (after.position - before.position)
    return Pose(after.stamp, pose.position + step, pose.yaw + wrap_angle(after.yaw - before.yaw))
