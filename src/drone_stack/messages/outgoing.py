"""Our data as standard ROS messages."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from drone_stack.core import data
from drone_stack.core.geometry import Array, wxyz_from_rotation

JPEG_QUALITY = 90
FIX_AXES = np.ix_([0, 1, 2, 5], [0, 1, 2, 5])  # x, y, z and yaw within a 6 x 6 covariance
LOST_FRAME = "lost"
INFRARED = 1  # sensor_msgs/Range.radiation_type
DIAGNOSTIC_OK, DIAGNOSTIC_ERROR = 0, 2


@cache
def typestore(store: Stores = Stores.ROS2_JAZZY) -> Typestore:
    return get_typestore(store)


def nanoseconds(seconds: float) -> int:
    """ROS time, which cannot be negative."""
    whole, part = divmod(max(seconds, 0.0), 1.0)
    return int(whole) * 10**9 + round(part * 1e9)


def header(stamp: float, frame_id: str) -> Any:
    time = _new("builtin_interfaces/msg/Time", *divmod(nanoseconds(stamp), 10**9))
    return _new("std_msgs/msg/Header", time, frame_id)


def _new(msgtype: str, *fields: Any) -> Any:
    return typestore().types[msgtype](*fields)


def _geometry(name: str, *fields: Any) -> Any:
    return _new(f"geometry_msgs/msg/{name}", *fields)


def _vector(xyz: Any) -> Any:
    return _geometry("Vector3", *xyz)


def _quaternion(attitude: Array) -> Any:
    w, x, y, z = wxyz_from_rotation(attitude)
    return _geometry("Quaternion", x, y, z, w)


def _level_pose(position: Array, yaw: float) -> Any:
    turn = _geometry("Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return _geometry("Pose", _geometry("Point", *position), turn)


def _twist(velocity: Array, yaw_rate: float) -> Any:
    return _geometry("Twist", _vector(velocity), _vector((0.0, 0.0, yaw_rate)))


# Each function below gives a message's fields, in the order of its definition.
Fields = tuple[Any, ...]


def _image(frame: data.Frame, head: Any) -> Fields:
    height, width = frame.image.shape[:2]
    encoding, step = ("mono8", width) if frame.image.ndim == 2 else ("rgb8", 3 * width)
    return head, height, width, encoding, 0, step, frame.image.ravel()


def compressed_image(frame: data.Frame, head: Any, exact: bool) -> Fields:
    """Colour as JPEG unless `exact`; masks and saliency, whose values must survive, as PNG."""
    if frame.image.ndim == 2:
        return head, "mono8; png compressed mono8", cv2.imencode(".png", frame.image)[1].ravel()
    bgr = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
    if exact:
        return head, "rgb8; png compressed bgr8", cv2.imencode(".png", bgr)[1].ravel()
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return head, "rgb8; jpeg compressed bgr8", jpeg.ravel()


def _camera_info(calibration: data.Calibration, head: Any) -> Fields:
    camera = calibration.camera
    model = "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    distortion = np.array(camera.distortion or [0.0] * 5, float)
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    matrices = (camera.matrix.ravel(), np.eye(3).ravel(), projection.ravel())
    whole_image = _new("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    return head, camera.height, camera.width, model, distortion, *matrices, 0, 0, whole_image


def _imu(imu: data.Imu, head: Any) -> Fields:
    unknown, of_attitude = np.zeros(9), np.zeros(9)
    if imu.attitude is None:
        of_attitude[0] = -1.0  # REP-145
    orientation = _quaternion(np.eye(3) if imu.attitude is None else imu.attitude)
    rates, acceleration = _vector(imu.angular_velocity), _vector(imu.acceleration)
    return head, orientation, of_attitude, rates, unknown, acceleration, unknown


def _odometry(odometry: data.Odometry, head: Any) -> Fields:
    pose = _geometry("Pose", _geometry("Point", *odometry.position), _quaternion(odometry.attitude))
    return (
        head,
        "base_link",
        _geometry("PoseWithCovariance", pose, np.zeros(36)),
        _geometry("TwistWithCovariance", _twist(odometry.velocity, 0.0), np.zeros(36)),
    )


def _range(reading: data.Range, head: Any) -> Fields:
    return head, INFRARED, 0.0, 0.0, math.inf, reading.distance_m, 0.0


def _battery(battery: data.Battery, head: Any) -> Fields:
    unmeasured, no_cells = [math.nan] * 6, np.zeros(0, np.float32)
    return head, *unmeasured, battery.fraction, 0, 0, 0, True, no_cells, no_cells, "", ""


def _command(command: data.Command, head: Any) -> Fields:
    return head, _twist(command.velocity, command.yaw_rate)


def _fix(fix: data.Fix, head: Any) -> Fields:
    head.frame_id = LOST_FRAME if fix.keyframe is None else f"keyframe_{fix.keyframe}"
    covariance = np.zeros((6, 6))
    covariance[FIX_AXES] = fix.covariance
    pose = _level_pose(fix.offset, fix.yaw)
    return head, _geometry("PoseWithCovariance", pose, covariance.ravel())


def _pose(pose: data.Pose, head: Any) -> Fields:
    return head, _level_pose(pose.position, pose.yaw)


def _path(track: data.Track, head: Any) -> Fields:
    return head, [_geometry("PoseStamped", head, _level_pose(p, 0.0)) for p in track.points]


def _fraction(fraction: data.Fraction, head: Any) -> Fields:
    return head, _vector((fraction.value, 0.0, 0.0))


def _scan(clearance: data.Clearance, head: Any) -> Fields:
    first, last = clearance.first_bearing_rad, clearance.last_bearing_rad
    distances = np.ascontiguousarray(clearance.distances_m, np.float32)
    increment = (last - first) / max(len(distances) - 1, 1)
    return head, first, last, increment, 0.0, 0.0, 0.0, math.inf, distances, distances[:0]


def _polygon(outline: data.Outline, head: Any) -> Fields:
    return head, _geometry("Polygon", [_geometry("Point32", *p) for p in outline.points])


def _text(status: data.Status, head: Any) -> Fields:
    return (_utf8(status.in_words),)


def _diagnostics(diagnostic: data.Diagnostic, head: Any) -> Fields:
    level = DIAGNOSTIC_OK if diagnostic.ok else DIAGNOSTIC_ERROR
    texts = (_utf8(diagnostic.source), _utf8(diagnostic.message))
    return head, [_new("diagnostic_msgs/msg/DiagnosticStatus", level, *texts, "", [])]


def _utf8(text: str) -> str:
    """File names in a detail can hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()


WRITERS: dict[type[data.Datum], tuple[str, Callable[[Any, Any], Fields]]] = {
    data.Frame: ("sensor_msgs/msg/Image", _image),
    data.Calibration: ("sensor_msgs/msg/CameraInfo", _camera_info),
    data.Imu: ("sensor_msgs/msg/Imu", _imu),
    data.Odometry: ("nav_msgs/msg/Odometry", _odometry),
    data.Range: ("sensor_msgs/msg/Range", _range),
    data.Battery: ("sensor_msgs/msg/BatteryState", _battery),
    data.Command: ("geometry_msgs/msg/TwistStamped", _command),
    data.Fix: ("geometry_msgs/msg/PoseWithCovarianceStamped", _fix),
    data.Pose: ("geometry_msgs/msg/PoseStamped", _pose),
    data.Track: ("nav_msgs/msg/Path", _path),
    data.Fraction: ("geometry_msgs/msg/Vector3Stamped", _fraction),
    data.Clearance: ("sensor_msgs/msg/LaserScan", _scan),
    data.Outline: ("geometry_msgs/msg/PolygonStamped", _polygon),
    data.Status: ("std_msgs/msg/String", _text),
    data.Diagnostic: ("diagnostic_msgs/msg/DiagnosticArray", _diagnostics),
}
