"""The `steering` stage: judges each frame, and flies on it while the mission is exploring."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import LEVEL_FROM_OPTICAL
from drone_stack.core.data import Clearance, Command, Fraction, Frame, Pose, Status
from drone_stack.core.geometry import Array, rotation
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.navigation.steering.controller import Controller
from drone_stack.navigation.steering.floor_plan import Place
from drone_stack.navigation.steering.navigator import Sight
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.blank import shows_nothing
from drone_stack.perception.steering.clearance import clearance_from_room
from drone_stack.perception.steering.judgement import Evidence, Judge, Judgement
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.perception.steering.parallax import Parallax, View
from drone_stack.perception.steering.saliency import heat_map

EXPLORING = "exploring"
WATCHED_STATES = (EXPLORING, "following", "returning")  # in the others, frames are not judged
SALIENCY_WIDTH = 128
MAX_CLIMB_M_S = 0.3


def _place(pose: Pose) -> Place:
    return Place(pose.position[:2], pose.yaw)


class SteeringStage(Stage):
    inputs = (
        topics.DENOISED,
        topics.FRONT_INFO,
        topics.IMU,
        topics.ODOMETRY,
        topics.RANGE,
        topics.MISSION_STATE,
    )
    outputs = (
        topics.STEERING_COMMAND,
        topics.STEERING_STATUS,
        topics.STEERING_ADVICE,
        topics.COLLISION,
        topics.CLEARANCE,
        topics.SALIENCY,
    )
    trigger = topics.DENOISED

    def __init__(self, settings: SteeringSettings, judge: Judge | None = None) -> None:
        """`judge` stands in for the model of `settings`, to fly a peer's network."""
        self._settings = settings
        self._judge = judge or SteeringModel(Path(settings.model) if settings.model else None)
        self._evidence = Evidence()
        self._log, self._parallax = OdometryLog(), Parallax()
        self._controller: Controller | None = None
        self._height_m: float | None = None

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self._log.add(inbox.new(topics.ODOMETRY), inbox.new(topics.IMU))
        mission = inbox.latest(topics.MISSION_STATE)
        exploring = mission is not None and mission.state == EXPLORING
        if not exploring:
            self._controller = self._height_m = None
        if mission is not None and mission.state not in WATCHED_STATES:
            return

        frame = inbox.new(topics.DENOISED)[-1]
        judgement, clearance = self._judged(frame), None
        risk = 1.0 if judgement is None else judgement.collision
        yield Message(topics.COLLISION, Fraction(frame.stamp, risk))
        if judgement:
            yield Message(topics.STEERING_ADVICE, Command(frame.stamp, yaw_rate=judgement.yaw_rate))
        calibration = inbox.latest(topics.FRONT_INFO)
        if judgement and judgement.room is not None and calibration:
            tilt = self._tilt_at(frame.stamp)
            clearance = clearance_from_room(frame.stamp, judgement.room, calibration.camera, tilt)
            yield Message(topics.CLEARANCE, clearance)
        if exploring:
            command, status = self._explore(now, inbox, frame, judgement, clearance)
            yield Message(topics.STEERING_COMMAND, command)
            yield Message(topics.STEERING_STATUS, status)
        if judgement and "collision" in judgement.saliency:
            height = round(SALIENCY_WIDTH * frame.image.shape[0] / frame.image.shape[1])
            heat = heat_map(judgement.saliency["collision"], SALIENCY_WIDTH, height)
            yield Message(topics.SALIENCY, Frame(frame.stamp, heat))

    def _judged(self, frame: Frame) -> Judgement | None:
        """None if there is nothing to go by."""
        if shows_nothing(frame.image):
            return None
        judgement = self._judge(frame.image)
        return self._evidence.add(frame.stamp, judgement) if judgement.finite else None

    def _tilt_at(self, stamp: float) -> Array:
        tilt = self._log.tilt_at(stamp)
        return np.eye(3) if tilt is None else tilt

    def _explore(
        self,
        now: float,
        inbox: Inbox,
        frame: Frame,
        judgement: Judgement | None,
        clearance: Clearance | None,
    ) -> tuple[Command, Status]:
        controller = self._controller = self._controller or Controller(self._settings, now)
        if reason := controller.stuck(now):
            return Command(now), Status(now, "failed", reason)
        oldest = now - self._settings.max_age
        then, latest = self._log.pose_at(frame.stamp), self._log.pose_at(now)
        odometry, calibration = inbox.latest(topics.ODOMETRY), inbox.latest(topics.FRONT_INFO)
        command: Command | None = None
        if frame.stamp < oldest:
            detail = "hovering: frames arrive too late"
        elif not (then and latest and odometry) or odometry.stamp < oldest:
            detail = "hovering: no fresh odometry"
        elif judgement is None:
            command = controller.blind_command(now, _place(latest))
            detail = "turning from a bare wall" if command else "hovering: the camera shows nothing"
        elif judgement.room is not None and clearance is None:
            detail = "hovering: no camera calibration"
        else:
            sight = None
            if clearance and calibration:
                attitude = rotation(yaw=then.yaw) @ self._tilt_at(frame.stamp)
                view = View(frame.stamp, then.position, attitude @ LEVEL_FROM_OPTICAL)
                points = self._parallax.add(frame.image, calibration.camera, view)
                sight = Sight(clearance, points, self._parallax.drift.velocity[:2])
            command = controller.command(now, judgement, sight, _place(then), _place(latest))
            detail = controller.activity
        command = command or Command(now)
        velocity = command.velocity + np.array([0, 0, self._climb(now, inbox)])
        return replace(command, velocity=velocity), Status(now, "working", detail)

    def _climb(self, now: float, inbox: Inbox) -> float:
        """Holds the height at which exploring began: odometry alone would drift into the floor."""
        below = inbox.latest(topics.RANGE)
        if below is None or now - below.stamp > self._settings.max_age:
            return 0.0
        height_m = below.distance_m * self._tilt_at(below.stamp)[2, 2]
        if not math.isfinite(height_m):
            return 0.0
        self._height_m = self._height_m or height_m
        return float(np.clip(1.5 * (self._height_m - height_m), -MAX_CLIMB_M_S, MAX_CLIMB_M_S))
