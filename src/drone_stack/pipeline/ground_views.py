"""A recording's frames, each with what is known of its camera's place above the ground."""

import math
from collections import deque
from collections.abc import Iterator

from drone_stack.core import topics
from drone_stack.core.camera import Camera, body_from_optical
from drone_stack.core.data import Range
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, rotation, tilt_of
from drone_stack.core.odometry_log import MAX_GAP_S, OdometryLog
from drone_stack.core.settings import Section, setting
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.recordings.recording import Recording

RANGES_KEPT = 100  # frames arrive later than ranges do


class Viewpoint(Section):
    """What the user states. Each value given replaces the recording's own."""

    height: float | None = setting(None, "m", "Above the ground", gt=0)
    fov: float | None = setting(None, "deg", "Horizontal field of view", gt=1, lt=170)
    roll: float | None = setting(None, "deg", "Positive is right side down", ge=-180, le=180)
    pitch: float | None = setting(None, "deg", "Positive is nose down", ge=-180, le=180)
    mount: float = setting(90.0, "deg", "The camera's angle below the nose", ge=-90, le=180)

    def view(
        self,
        image: Array,
        camera: Camera | None = None,
        attitude: Array | None = None,
        range_m: float | None = None,
    ) -> GroundView | None:
        """None where the scale is unknown."""
        rows, columns = image.shape[:2]
        if self.fov is not None:
            camera = Camera.from_fov(columns, rows, math.radians(self.fov))
        if camera is None and self.height is not None:
            raise DroneStackError("a height gives metres only with the camera's --fov")
        if attitude is None or self.roll is not None or self.pitch is not None:
            attitude = rotation(math.radians(self.roll or 0), math.radians(self.pitch or 0))
        height = self.height or (None if range_m is None else range_m * float(attitude[2, 2]))
        if camera is None or height is None:
            return None
        optical = tilt_of(attitude) @ body_from_optical(math.radians(self.mount))
        return GroundView(camera.scaled(columns, rows), optical, height)


def viewed_frames(
    recording: Recording, stated: Viewpoint
) -> Iterator[tuple[str | int, Array, GroundView | None]]:
    if not recording.is_sequence:
        for name, frame in recording.frames():
            yield name, frame.image, stated.view(frame.image)
        return
    log = OdometryLog()
    ranges: deque[Range] = deque(maxlen=RANGES_KEPT)
    camera, index = None, 0
    wanted = (recording.camera, topics.DOWN_INFO, topics.IMU, topics.ODOMETRY, topics.RANGE)
    for _, (topic, datum) in recording.messages(wanted):
        if topic == recording.camera:
            known = (camera, log.tilt_at(datum.stamp), _range_at(ranges, datum.stamp))
            yield index, datum.image, stated.view(datum.image, *known)
            index += 1
        elif topic == topics.DOWN_INFO:
            camera = datum.camera
        elif topic == topics.RANGE:
            ranges.append(datum)
        elif topic == topics.IMU:
            log.add((), [datum])
        else:
            log.add([datum])


def _range_at(ranges: deque[Range], stamp: float) -> float | None:
    nearest = min(ranges, key=lambda reading: abs(reading.stamp - stamp), default=None)
    return nearest.distance_m if nearest and abs(nearest.stamp - stamp) <= MAX_GAP_S else None
