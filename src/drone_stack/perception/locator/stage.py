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

# A search for the route costs ten times as much as following it, and would starve these.
LANDING_STATES = ("landing_safely", "diverting", "landing")


class Locates(Protocol):
    route: Route

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix: ...


class LocatorStage(Stage):
    inputs: tuple[Topic[Any], ...] = (
        topics.DENOISED,
        topics.FRONT_INFO,
        topics.IMU,
        topics.ODOMETRY,
        topics.MISSION_STATE,
    )
    outputs = (topics.FIX,)
    trigger = topics.DENOISED

    def __init__(self, locator: Locates) -> None:
        self._locator, self._log = locator, OdometryLog()
        self._lost = False

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        """Without a calibration the camera is taken to be the teaching one; without IMU, level."""
        self._log.add(inbox.new(topics.ODOMETRY), inbox.new(topics.IMU))
        frame, calibration = inbox.new(topics.DENOISED)[-1], inbox.latest(topics.FRONT_INFO)
        mission = inbox.latest(topics.MISSION_STATE)
        if self._lost and mission and mission.state in LANDING_STATES:
            yield Message(topics.FIX, Fix(frame.stamp))
            return
        camera = calibration.camera if calibration else self._locator.route.camera
        sight = Sight.of(frame.image, camera, self._log.tilt_at(frame.stamp))
        fix = self._locator.locate(frame.stamp, sight, self._log.pose_at(frame.stamp))
        self._lost = fix.keyframe is None
        yield Message(topics.FIX, fix)
