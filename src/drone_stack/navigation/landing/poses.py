"""Where the drone was when something was captured: frames arrive later than poses do."""

import math
from collections import deque
from collections.abc import Iterable
from itertools import takewhile
from typing import TypeVar

import numpy as np

from drone_stack.core.data import Datum, Imu, Odometry
from drone_stack.core.geometry import Array, heading, rotation, tilt_of

HISTORY = 200
MATCH_S = 0.2  # a pose further than this from a frame or a range is not its pose

T = TypeVar("T", bound=Datum)


def nearest(history: deque[T], stamp: float) -> T | None:
    recent = takewhile(lambda datum: datum.stamp >= stamp - MATCH_S, reversed(history))
    best = min(recent, key=lambda datum: abs(datum.stamp - stamp), default=None)
    return best if best and abs(best.stamp - stamp) <= MATCH_S else None


class Poses:
    def __init__(self) -> None:
        self._odometry: deque[Odometry] = deque(maxlen=HISTORY)
        self._imu: deque[Imu] = deque(maxlen=HISTORY)

    @property
    def newest(self) -> Odometry | None:
        return self._odometry[-1] if self._odometry else None

    def add(self, odometry: Iterable[Odometry], imu: Iterable[Imu]) -> None:
        """Whatever is not finite is left out, and so soon counts as missing."""
        self._odometry.extend(o for o in odometry if _finite(o.position, o.attitude, o.velocity))
        self._imu.extend(i for i in imu if i.attitude is not None and _finite(i.attitude))

    def at(self, stamp: float) -> tuple[Array, Array] | None:
        """Position and attitude in the odometry frame, with the IMU's tilt if it has one.

        With no odometry at all the position is 0, which is enough for judging single frames.
        """
        odometry, imu = nearest(self._odometry, stamp), nearest(self._imu, stamp)
        tilt = None if imu is None or imu.attitude is None else tilt_of(imu.attitude)
        if odometry is None:
            return None if self._odometry or tilt is None else (np.zeros(3), tilt)
        moved = odometry.attitude @ odometry.velocity * (stamp - odometry.stamp)
        yaw = rotation(yaw=heading(odometry.attitude))
        return odometry.position + moved, odometry.attitude if tilt is None else yaw @ tilt


def _finite(*arrays: Array) -> bool:
    return all(math.isfinite(array.sum()) for array in arrays)
