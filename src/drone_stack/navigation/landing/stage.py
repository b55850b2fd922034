"""The `landing_zone` stage: finds safe ground under the down camera, and descends on it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import body_from_optical
from drone_stack.core.data import Command, Frame, Outline, Status
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, heading, rotation, tilt_of
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.navigation.landing.altimeter import Altimeter
from drone_stack.navigation.landing.descent import Descent, Situation
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.landing.site import PaperSite, Site
from drone_stack.perception.landing.finder import ZoneFinder
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.overlay import overlay
from drone_stack.perception.landing.segmenter import GroundSegmenter, Segmentation
from drone_stack.perception.landing.zone import circle

OWN_STATE, HURRIED_STATE = "landing_safely", "diverting"
FLYING_STATES = (OWN_STATE, HURRIED_STATE)
STALE_S = 0.5  # for frames
UNUSABLE_S = 1.0  # frames that arrive, but are dark, blank or blurred
RANGE_STALE_S = 2.0  # odometry bridges a gap this long
MASK_DETAIL = 128  # pixels: the mask is only for people to look at
GIVE_UP_S = 10.0  # hovering without an input


class _Viewpoint(NamedTuple):
    """A frame's place in the odometry frame."""

    view: GroundView
    beneath: Array  # x, y
    yaw: float


class LandingZone(Stage):
    """Descends when the mission is landing safely or diverting. With none, it reports zones."""

    inputs = (
        topics.DOWN_IMAGE,
        topics.DOWN_INFO,
        topics.IMU,
        topics.ODOMETRY,
        topics.RANGE,
        topics.BATTERY,
        topics.MISSION_STATE,
    )
    outputs = (
        topics.LANDING_MASK,
        topics.LANDING_ZONE,
        topics.LANDING_OVERLAY,
        topics.LANDING_COMMAND,
        topics.LANDING_STATUS,
    )

    def __init__(self, settings: LandingSettings, segmenter: GroundSegmenter | None = None) -> None:
        self._settings = settings
        self._finder = ZoneFinder(segmenter or GroundSegmenter(settings.model), settings)
        self._max_height_m = self._finder.segmenter.limits.max_height_m
        if settings.search_height_m > self._max_height_m - 1:
            raise DroneStackError(
                f"search_height_m must be at least 1 m under the model's {self._max_height_m:g} m"
            )
        self._log = OdometryLog()
        self._state: str | None = None
        self._reset(-math.inf)

    def _reset(self, now: float) -> None:
        self._site = (PaperSite if self._settings.method == "paper" else Site)(self._settings)
        self._altimeter = Altimeter(0.0 if self._settings.autopilot_height else None)
        self._descent: Descent | None = None
        self._usable_at, self._fault = -math.inf, "no frame has come"
        self._well_at = now

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        mission = inbox.latest(topics.MISSION_STATE)
        if mission and mission.state != self._state:
            if self._state not in FLYING_STATES or mission.state != HURRIED_STATE:
                self._reset(now)
            self._state = mission.state
        if self._state not in (None, *FLYING_STATES):
            return
        self._log.add(inbox.new(topics.ODOMETRY), inbox.new(topics.IMU))
        for reading in inbox.new(topics.RANGE):
            if pose := self._pose_at(reading.stamp, inbox):
                raised = self._altimeter.measure(reading.stamp, *pose, reading.distance_m)
                if raised is not None:
                    self._site.mark_raised(reading.stamp, raised)
        for frame in inbox.new(topics.DOWN_IMAGE)[-1:]:
            yield from self._take_in(frame, inbox)
        if self._state in FLYING_STATES:
            command, state, detail = self._fly(now, inbox)
            yield Message(topics.LANDING_COMMAND, command)
            yield Message(topics.LANDING_STATUS, Status(now, state, detail))

    def _pose_at(self, stamp: float, inbox: Inbox) -> tuple[Array, Array] | None:
        """Position and attitude. With no odometry at all the position is 0: enough for a frame."""
        pose, tilt = self._log.pose_at(stamp), self._log.tilt_at(stamp)
        if tilt is None or (pose is None and inbox.latest(topics.ODOMETRY)):
            return None
        return (pose.position, rotation(yaw=pose.yaw) @ tilt) if pose else (np.zeros(3), tilt)

    def _viewpoint(self, frame: Frame, inbox: Inbox) -> _Viewpoint | None:
        calibration, pose = inbox.latest(topics.DOWN_INFO), self._pose_at(frame.stamp, inbox)
        if calibration is None or pose is None:
            return None
        (position, attitude), level = pose, self._level(frame.stamp)
        stated = self._settings.rig_height_m if self._state is None else None
        if (height_m := stated if level is None else position[2] - level) is None:
            return None
        camera = calibration.camera.scaled(*frame.image.shape[1::-1])
        if self._state is None:  # nothing is mapped, so zones are told as ahead and left
            attitude = tilt_of(attitude)
        optical = attitude @ body_from_optical(self._settings.mount_pitch_rad)
        return _Viewpoint(GroundView(camera, optical, height_m), position[:2], heading(attitude))

    def _take_in(self, frame: Frame, inbox: Inbox) -> Iterator[Message]:
        seen, at = self._finder.segmenter(frame.image), self._viewpoint(frame, inbox)
        (height, width), centre = frame.image.shape[:2], None
        mask = seen.mask(width, height, MASK_DETAIL)
        if self._state is None:
            finding = self._finder.judge(seen, width, height, at.view if at else None)
            centre = finding.zone.centre_m if finding.zone else None
            picture = overlay(frame.image, mask, finding)
            yield Message(topics.LANDING_OVERLAY, Frame(frame.stamp, picture))
            yield Message(topics.LANDING_STATUS, Status(frame.stamp, "working", finding.in_words))
        elif at is None:
            self._fault = "frames have no camera_info, or no pose at their time"
        else:
            self._gather(frame.stamp, seen, at.view, at.beneath)
            target = self._descent.target if self._descent else None
            centre = None if target is None else target - at.beneath
        rim = np.zeros((0, 3))
        if at and centre is not None:
            points = circle(centre, self._settings.radius_m)
            rim = np.insert(points, 2, -at.view.height_m, axis=1) @ rotation(yaw=at.yaw)
        yield Message(topics.LANDING_MASK, Frame(frame.stamp, mask))
        yield Message(topics.LANDING_ZONE, Outline(frame.stamp, rim))

    def _gather(self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array) -> None:
        if seen.fault:
            self._fault = seen.fault
            return
        self._usable_at = stamp
        if 0 < view.height_m <= self._max_height_m:
            ground = view.height_m > self._settings.commit_height_m
            self._site.observe(stamp, seen, view, beneath, ground)

    def _level(self, now: float) -> float | None:
        """The ground's z, if it can be believed."""
        fresh = now - self._altimeter.measured_at < RANGE_STALE_S
        return self._altimeter.level if fresh or self._settings.autopilot_height else None

    def _fly(self, now: float, inbox: Inbox) -> tuple[Command, str, str]:
        """The command, the status and its detail."""
        odometry, level, surface = self._log.pose_at(now), self._level(now), self._altimeter.surface
        if odometry is None:
            return self._hover(now, "odometry is missing")
        if level is None or surface is None:
            return self._hover(now, "no height from a rangefinder, and autopilot_height is off")
        if inbox.age(topics.DOWN_IMAGE, now) > STALE_S:
            return self._hover(now, "the down camera is silent")
        z, battery = odometry.position[2], inbox.latest(topics.BATTERY)
        charge = battery.fraction if battery else 1.0
        hurry = self._state == HURRIED_STATE
        at = Situation(now, odometry.position[:2], z - level, z - surface, charge, hurry)
        self._descent = descent = self._descent or Descent(self._site, self._settings, at)
        if now - self._usable_at > UNUSABLE_S and descent.needs_sight(at):
            return self._hover(now, self._fault)
        self._well_at = now
        velocity = descent.update(at) @ rotation(yaw=odometry.yaw)
        command = Command(now, velocity, descent.yaw_rate(at))
        return command, "done" if descent.phase == "down" else "working", descent.detail

    def _hover(self, now: float, lack: str) -> tuple[Command, str, str]:
        state = "failed" if now - self._well_at > GIVE_UP_S else "working"
        return Command(now), state, f"hovering: {lack}"
