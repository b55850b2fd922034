"""The locator as a stage."""

from collections.abc import Iterator
from typing import Any, Protocol

from drone_stack.core import topics
from drone_stack.core.data import Fix, Pose
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.route import Route


class Locates(Protocol):
    route: Route

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix: ...


class LocatorStage(Stage):
    inputs: tuple[Topic[Any], ...] = (
        topics.DENOISED,
        topics.FRONT_INFO,
        topics.IMU,
        topics.ODOMETRY,
    )
    outputs = (topics.FIX,)
    trigger = topics.DENOISED

    def __init__(self, locator: Locates) -> None:
        self._locator, self._log = locator, OdometryLog()

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        """Without a calibration the camera is taken to be the teaching one; without IMU, level."""
        self._log.add(inbox.new(topics.ODOMETRY), inbox.new(topics.IMU))
        frame, calibration = inbox.new(topics.DENOISED)[-1], inbox.latest(topics.FRONT_INFO)
        camera = calibration.camera if calibration else self._locator.route.camera
        sight = Sight.of(frame.image, camera, self._log.tilt_at(frame.stamp))
        fix = self._locator.locate(frame.stamp, sight, self._log.pose_at(frame.stamp))
        yield Message(topics.FIX, fix)
