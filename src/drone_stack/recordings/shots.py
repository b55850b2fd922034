"""A recording's frames, each with the pose and tilt at the moment that it was taken."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Frame, Pose
from drone_stack.core.geometry import Array
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Recording

MOTION: tuple[Topic[Any], ...] = (topics.ODOMETRY, topics.IMU, topics.FRONT_INFO)
WAIT_S = 0.2  # for the odometry that follows a frame


@dataclass(frozen=True)
class Shot:
    index: int
    name: str | int
    frame: Frame
    camera: Camera | None = None
    pose: Pose | None = None  # by the vehicle's odometry
    tilt: Array | None = None  # level_from_body


def shots(recording: Recording) -> Iterator[Shot]:
    """The simulator's truth is never read."""
    motion = [topic for topic in MOTION if topic in recording.topics]
    if not motion:
        yield from (Shot(index, *named) for index, named in enumerate(recording.frames()))
        return
    log, camera = OdometryLog(), None
    waiting: deque[tuple[int, float, Frame]] = deque()
    count = 0

    def oldest() -> Shot:
        index, _, frame = waiting.popleft()
        name, stamp = recording.frame_name(index), frame.stamp
        return Shot(index, name, frame, camera, log.pose_at(stamp), log.tilt_at(stamp))

    for arrival, (topic, datum) in recording.messages([recording.camera, *motion]):
        if topic is topics.ODOMETRY:
            log.add([datum])
        elif topic is topics.IMU:
            log.add([], [datum])
        elif topic is topics.FRONT_INFO:
            camera = datum.camera
        else:
            waiting.append((count, arrival, datum))
            count += 1
        while waiting and arrival - waiting[0][1] > WAIT_S:
            yield oldest()
    while waiting:
        yield oldest()
