"""Rotations in REP-103 frames: x forward, y left, z up, left turns positive.

A rotation named `a_from_b` takes vectors in frame b to frame a. A *level* frame has the body's
heading with roll and pitch removed.
"""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Angle = TypeVar("Angle", float, Array)

GRAVITY = 9.81  # m/s²
FLIP = np.array([1.0, -1.0, -1.0])  # between forward-right-down and ours; north-east-down likewise


def wrap_angle(angle: Angle) -> Angle:
    """The same direction in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


def rotation(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """`world_from_body` for yaw, then pitch (positive is nose down), then roll."""
    cr, sr = math.cos(roll), math.sin(roll)
    cp, sp = math.cos(pitch), math.sin(pitch)
    cy, sy = math.cos(yaw), math.sin(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def euler_angles(world_from_body: Array) -> tuple[float, float, float]:
    """Roll, pitch and yaw: the inverse of `rotation`."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = world_from_body.tolist()
    return math.atan2(zy, zz), math.atan2(-zx, math.hypot(xx, yx)), math.atan2(yx, xx)


def heading(world_from_body: Array) -> float:
    return euler_angles(world_from_body)[2]


def tilt_of(world_from_body: Array) -> Array:
    """`level_from_body`: the attitude with its heading removed."""
    roll, pitch, _ = euler_angles(world_from_body)
    return rotation(roll, pitch)


def rotation_from_wxyz(wxyz: Array) -> Array:
    w, x, y, z = (wxyz / math.hypot(*wxyz.tolist())).tolist()  # floats are quicker than NumPy's
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def wxyz_from_rotation(world_from_body: Array) -> Array:
    halves = [angle / 2 for angle in euler_angles(world_from_body)]
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return np.array(
        [
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ]
    )


def limit_norm(vector: Array, limit: float) -> Array:
    """`vector`, shortened if it is longer than `limit`."""
    length = math.hypot(*vector)
    return vector if length <= limit else vector * (limit / length)


def arc_lengths(points: Array) -> Array:
    """Distance along a polyline (n, 3) at each of its points."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
