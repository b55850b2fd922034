"""Standard ROS 1 and ROS 2 messages, ours or anyone's, as our data."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from drone_stack.core import data
from drone_stack.core.camera import COEFFICIENT_COUNTS, Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, heading, rotation_from_wxyz
from drone_stack.messages import pixels
from drone_stack.messages.outgoing import DIAGNOSTIC_OK, FIX_AXES

PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial", "radtan")


def _finite(*values: float) -> Array:
    if not all(map(math.isfinite, values)):
        raise DroneStackError("it holds a number that is not finite")
    return np.array(values)


def _xyz(vector: Any) -> Array:
    return _finite(vector.x, vector.y, vector.z)


def _points(vectors: list[Any]) -> Array:
    return np.array([_xyz(vector) for vector in vectors]).reshape(-1, 3)


def _is_rotation(q: Any) -> bool:
    return 0.5 < math.hypot(q.w, q.x, q.y, q.z) < 2.0


def _attitude(q: Any) -> Array:
    if not _is_rotation(q):
        raise DroneStackError("its orientation is not a unit quaternion")
    return rotation_from_wxyz(np.array([q.w, q.x, q.y, q.z]))


def _frame(stamp: float, message: Any) -> data.Frame:
    read = pixels.from_compressed if hasattr(message, "format") else pixels.from_raw
    return data.Frame(stamp, read(message))


def _calibration(stamp: float, info: Any) -> data.Calibration:
    k, d = (info.K, info.D) if hasattr(info, "K") else (info.k, info.d)  # ROS 1 has capitals
    fx, _, cx, _, fy, cy = _finite(*k[:6]).tolist()
    if min(fx, fy, info.width, info.height) <= 0:
        raise DroneStackError("the camera is not calibrated")
    if info.distortion_model not in PINHOLE_MODELS:
        raise DroneStackError(f"the lens model '{info.distortion_model}' is not supported")
    distortion = tuple(_finite(*d).tolist()) if d.any() else ()
    if len(distortion) not in COEFFICIENT_COUNTS:
        raise DroneStackError(f"no lens model has {len(distortion)} distortion coefficients")
    return data.Calibration(stamp, Camera(info.width, info.height, fx, fy, cx, cy, distortion))


def _imu(stamp: float, imu: Any) -> data.Imu:
    known = imu.orientation_covariance[0] >= 0 and _is_rotation(imu.orientation)
    attitude = _attitude(imu.orientation) if known else None
    return data.Imu(stamp, attitude, _xyz(imu.angular_velocity), _xyz(imu.linear_acceleration))


def _odometry(stamp: float, odometry: Any) -> data.Odometry:
    """A bare pose or transform has no velocity, which is then 0."""
    velocity = _xyz(odometry.twist.twist.linear) if hasattr(odometry, "twist") else np.zeros(3)
    if hasattr(odometry, "transform"):
        moved = odometry.transform
        return data.Odometry(stamp, _xyz(moved.translation), _attitude(moved.rotation), velocity)
    pose = getattr(odometry.pose, "pose", odometry.pose)
    return data.Odometry(stamp, _xyz(pose.position), _attitude(pose.orientation), velocity)


def _range(stamp: float, reading: Any) -> data.Range:
    """REP-117: NaN is no reading, and -inf is nearer than the sensor can tell."""
    no_echo = math.isnan(reading.range) or reading.range > reading.max_range > 0
    return data.Range(stamp, math.inf if no_echo else max(reading.range, 0.0))


def _battery(stamp: float, battery: Any) -> data.Battery:
    charge = battery.percentage
    if not 0 <= charge <= 100:
        raise DroneStackError("the battery's charge is not measured")
    in_percent = charge >= 2  # against the definition, but common; a full pack can read over 1
    return data.Battery(stamp, charge / 100 if in_percent else min(charge, 1.0))


def _command(stamp: float, command: Any) -> data.Command:
    twist = getattr(command, "twist", command)
    return data.Command(stamp, _xyz(twist.linear), float(_xyz(twist.angular)[2]))


def _fix(stamp: float, fix: Any) -> data.Fix:
    keyframe = re.fullmatch(r"keyframe_(\d{1,9})", fix.header.frame_id)
    if keyframe is None:
        return data.Fix(stamp)
    pose, covariance = _pose(stamp, fix.pose), fix.pose.covariance.reshape(6, 6)[FIX_AXES]
    return data.Fix(stamp, int(keyframe[1]), pose.position, pose.yaw, covariance)


def _pose(stamp: float, message: Any) -> data.Pose:
    pose = message.pose
    return data.Pose(stamp, _xyz(pose.position), heading(_attitude(pose.orientation)))


def _track(stamp: float, path: Any) -> data.Track:
    return data.Track(stamp, _points([stamped.pose.position for stamped in path.poses]))


def _fraction(stamp: float, message: Any) -> data.Fraction:
    return data.Fraction(stamp, float(_xyz(message.vector)[0]))


def _clearance(stamp: float, scan: Any) -> data.Clearance:
    return data.Clearance(stamp, scan.angle_min, scan.angle_max, scan.ranges.astype(float))


def _outline(stamp: float, message: Any) -> data.Outline:
    return data.Outline(stamp, _points(message.polygon.points))


def _status(stamp: float, text: Any) -> data.Status:
    state, _, detail = text.data.partition(": ")
    return data.Status(stamp, state, detail)


def _diagnostic(stamp: float, array: Any) -> data.Diagnostic:
    if not array.status:
        return data.Diagnostic(stamp, "", True, "")
    worst = max(array.status, key=lambda status: status.level)
    return data.Diagnostic(stamp, worst.name, worst.level == DIAGNOSTIC_OK, worst.message)


READERS: dict[type[data.Datum], Callable[[float, Any], Any]] = {
    data.Frame: _frame,
    data.Calibration: _calibration,
    data.Imu: _imu,
    data.Odometry: _odometry,
    data.Range: _range,
    data.Battery: _battery,
    data.Command: _command,
    data.Fix: _fix,
    data.Pose: _pose,
    data.Track: _track,
    data.Fraction: _fraction,
    data.Clearance: _clearance,
    data.Outline: _outline,
    data.Status: _status,
    data.Diagnostic: _diagnostic,
}
