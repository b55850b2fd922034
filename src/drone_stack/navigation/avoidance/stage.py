"""Avoidance as a stage. It hands guidance's command on untouched while nothing new is ahead."""

import math
from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import LEVEL_FROM_OPTICAL
from drone_stack.core.data import Command, Frame, Odometry, Pose, Status
from drone_stack.core.geometry import Array, rotation
from drone_stack.core.odometry_log import OdometryLog, moved
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.navigation.avoidance.clearing import Clearing
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.pilot import Advice, DetourPilot
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Things
from drone_stack.perception.blank import shows_nothing
from drone_stack.perception.locator.locator import MIN_CONTRAST
from drone_stack.perception.locator.route import Route
from drone_stack.perception.obstacles.change import ChangeFinder
from drone_stack.perception.obstacles.views import STRIP, Strip, View
from drone_stack.perception.steering.judgement import log_odds

MAX_AGE_S = 0.3  # of guidance's word; older, this stage falls silent too
KEPT_VIEWS = 30  # by then the poses have drifted apart
LOW_AHEAD = np.array([[STRIP.cx, 0.8 * STRIP.height]])  # tilted out of view, the way is unseen
LEAP, SETTLING_S = 0.6, 1.5  # margins by which the pose may differ from odometry in a tick
MASK_SHRINK = 2
UNDER_WAY = ("following", "returning", "hovering", "holding", "pausing", "clearing")


class Avoidance(Stage):
    inputs = (
        *(topics.DENOISED, topics.FRONT_INFO, topics.IMU, topics.ODOMETRY),
        *(topics.POSE, topics.PROGRESS, topics.GUIDANCE_COMMAND, topics.GUIDANCE_STATUS),
        *(topics.FIX, topics.MISSION_STATE),
    )
    outputs = (topics.AVOIDANCE_COMMAND, topics.AVOIDANCE_STATUS, topics.AVOIDANCE_MASK)

    def __init__(self, route: Route, settings: AvoidanceSettings) -> None:
        self._settings, self._finder = settings, ChangeFinder(settings.model)
        self._lane = Lane(route, settings)
        self._things = Things(self._lane, settings.range_m)
        self._pilot = DetourPilot(self._lane, self._things, settings)
        self._clearing = Clearing(route, self._lane, self._things, settings)
        self._odometry, self._poses = OdometryLog(), OdometryLog()
        self._views: deque[View] = deque(maxlen=KEPT_VIEWS)
        self._pose: Pose | None = None
        self._leapt_at = -math.inf
        self._blind = False
        self._first_state = ""

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self._odometry.add(inbox.new(topics.ODOMETRY), inbox.new(topics.IMU))
        for each in inbox.new(topics.POSE):
            self._note(now, each)
        for frame in inbox.new(topics.DENOISED)[-1:]:
            self._blind = shows_nothing(frame.image, MIN_CONTRAST)
        progress, mission = inbox.latest(topics.PROGRESS), inbox.latest(topics.MISSION_STATE)
        along = progress.value * self._lane.path.length if progress else 0.0
        state = mission.state if mission else "following"
        self._first_state = self._first_state or (mission.state if mission else "")
        pose, settled = self._pose, now - self._leapt_at >= SETTLING_S
        command = inbox.fresh(topics.GUIDANCE_COMMAND, now, MAX_AGE_S)
        status = inbox.fresh(topics.GUIDANCE_STATUS, now, MAX_AGE_S)
        if status is None or status.state != "working" or state != "following":
            self._views.clear()  # poses from before and after a loss need not agree
        if state == "piloted":
            self._pilot.forget_waiting()
        if way_out := self._clearing.command(now, inbox, state, pose if settled else None, along):
            command, status = way_out, Status(now, "clearing")
        elif command is None or status is None:
            return
        elif self._first_state in UNDER_WAY:  # it has forgotten what stands beside the drone
            command, status = Command(now), Status(now, "failed", "avoidance began in mid-flight")
        elif self._blind:
            command, status = Command(now), Status(now, "blind", "the front camera sees nothing")
        elif self._things and not settled:
            # What is new hides the route's landmarks, and may mislead the locator for a moment.
            command = Command(now)
        elif pose and status.state == "working" and state in ("following", "returning"):
            if state == "following":
                yield from self._look(inbox, along)
                advice = self._pilot.onward(now, pose.position, along)
            else:
                advice = self._pilot.back(pose.position, along)
            advised = self._advised(command, advice, pose, along, state == "returning")
            status = Status(status.stamp, "working", "" if advised is command else advice.activity)
            command = advised
            if state == "following" and self._pilot.waited_s > self._settings.wait_s:
                status = Status(now, "blocked", "there is no way past what is on the route")
        yield Message(topics.AVOIDANCE_COMMAND, command)
        yield Message(topics.AVOIDANCE_STATUS, status)

    def _note(self, now: float, pose: Pose) -> None:
        before, self._pose = self._pose, pose
        self._poses.add([Odometry(pose.stamp, pose.position, rotation(yaw=pose.yaw), np.zeros(3))])
        then = before and self._odometry.pose_at(before.stamp)
        if before and then and (present := self._odometry.pose_at(pose.stamp)):
            expected = moved(before, then, present).position
            if math.dist(pose.position, expected) > LEAP * self._settings.margin_m:
                self._leapt_at = now
                self._views.clear()

    def _look(self, inbox: Inbox, along: float) -> Iterator[Message]:
        lane = self._lane
        for frame in inbox.new(topics.DENOISED)[-1:]:
            if (view := self._view_of(frame, inbox)) is None:
                continue
            then = lane.path.nearest(view.position, along - self._settings.range_m / 4, along + 1)
            strip = lane.strip_of(view, then)
            if not view.sees(strip.points(LOW_AHEAD, 1.0)).all():
                continue
            self._pilot.sighted(then, lane.in_view_m(strip, then))
            mask = self._new_in(strip, then)
            self._things.update(strip, mask, self._views, then)
            self._views.appendleft(view)
            lane.mark_looked_at(strip, then)
            if self._things:
                lane.recall(then)
                yield Message(topics.AVOIDANCE_MASK, Frame(frame.stamp, _in_frame(strip, mask)))

    def _new_in(self, strip: Strip, along: float) -> Array:
        """A near gate seen from aside may look new against one keyframe, but seldom against two."""
        range_m, least = self._settings.range_m, log_odds(self._settings.threshold)
        odds = self._finder(strip, self._lane.keyframe_at(along), range_m)
        if odds.max() > least:
            odds = (odds + self._finder(strip, self._lane.keyframe_at(along, 1), range_m)) / 2
        in_frame = strip.image[::4].any(axis=2).mean(axis=0) >= 0.2
        return np.asarray((odds > least) & in_frame, np.uint8)

    def _view_of(self, frame: Frame, inbox: Inbox) -> View | None:
        pose, tilt = self._poses.pose_at(frame.stamp), self._odometry.tilt_at(frame.stamp)
        calibration = inbox.latest(topics.FRONT_INFO)
        if pose is None or tilt is None or calibration is None:
            return None
        attitude = rotation(yaw=pose.yaw) @ tilt @ LEVEL_FROM_OPTICAL
        camera = calibration.camera.scaled(frame.image.shape[1], frame.image.shape[0])
        return View.of(frame.image, camera, pose.position, attitude)

    def _advised(
        self, command: Command, advice: Advice, pose: Pose, along: float, returning: bool
    ) -> Command:
        map_from_level = rotation(yaw=pose.yaw)
        if advice.velocity is not None:
            return Command(command.stamp, advice.velocity @ map_from_level, command.yaw_rate)
        # Only the pace is cut: guidance's corrections across the route stay whole.
        onward = (-1 if returning else 1) * self._lane.path.tangent(along) @ map_from_level
        if (excess := command.velocity @ onward - advice.speed_limit) <= 0:
            return command
        return Command(command.stamp, command.velocity - excess * onward, command.yaw_rate)


def _in_frame(strip: Strip, mask: Array) -> Array:
    """A strip's mask as it lies over the whole frame."""
    camera, shrink = strip.view.camera, np.diag([1 / MASK_SHRINK, 1 / MASK_SHRINK, 1])
    size = (camera.width // MASK_SHRINK, camera.height // MASK_SHRINK)
    return cv2.warpPerspective(255 * mask, shrink @ strip.homography(strip.view, math.inf), size)
