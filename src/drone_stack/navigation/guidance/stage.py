"""Guidance as a stage: fixes and odometry in, a velocity out."""

import math
from collections.abc import Iterator

from drone_stack.core import topics
from drone_stack.core.data import Command, Fraction, Odometry, Status, Track
from drone_stack.core.geometry import rotation, tilt_of, wrap_angle
from drone_stack.core.odometry_log import OdometryLog
from drone_stack.core.stage import TICK_S, Inbox, Message, Stage
from drone_stack.navigation.guidance.filter import BIAS, Estimate
from drone_stack.navigation.guidance.nlgl import Nlgl, level_drag
from drone_stack.navigation.guidance.settings import CRAWL, GuidanceSettings
from drone_stack.navigation.guidance.tracker import RouteTracker
from drone_stack.perception.locator.route import Route

FRESH_FIX_S = 0.35  # older than this, and the drone begins to slow down
# In route scales: full speed needs a position this sure, and this near to the path.
SURE, NEAR = 0.15, 0.4
ARRIVED = 0.15  # route scales from the end
FACING_RAD = 0.3  # full speed needs a heading this near to the taught one
LOOK_AFTER_S, LOOK_PERIOD_S, LOOK_RAD = 2.0, 7.0, 0.9


class Guidance(Stage):
    inputs = (topics.FIX, topics.ODOMETRY, topics.IMU, topics.MISSION_STATE)
    outputs = (
        topics.GUIDANCE_COMMAND,
        topics.GUIDANCE_STATUS,
        topics.POSE,
        topics.PROGRESS,
        topics.PATH,
    )

    def __init__(self, route: Route, settings: GuidanceSettings) -> None:
        self._settings, self._scale_m = settings, route.scale_m
        self._tracker = RouteTracker(route, settings.measured_height)
        self._odometry = OdometryLog()
        self._law = Nlgl(self._tracker.path, settings, route.scale_m)
        self._returning = self._path_sent = False
        self._speed = self._lost_s = 0.0

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        tracker, odometry = self._tracker, inbox.latest(topics.ODOMETRY)
        if not self._path_sent:
            self._path_sent = True
            yield Message(topics.PATH, Track(now, tracker.path.points))
        self._odometry.add(inbox.new(topics.ODOMETRY))
        for fix in inbox.new(topics.FIX):
            if then := self._odometry.pose_at(fix.stamp):
                tracker.fuse(fix, then)
        if odometry and (present := self._odometry.pose_at(odometry.stamp)):
            tracker.advance(present)
        if tracker.estimate:
            yield Message(topics.POSE, tracker.estimate.pose)
            yield Message(topics.PROGRESS, Fraction(now, tracker.along / tracker.path.length))

        mission = inbox.latest(topics.MISSION_STATE)
        state = mission.state if mission else "following"  # run alone, it just follows
        if state not in ("following", "returning"):
            self._speed = 0.0
        elif (state == "returning") != self._returning:
            self._returning = not self._returning
            path = tracker.path.reversed() if self._returning else tracker.path
            self._law = Nlgl(path, self._settings, self._scale_m)
        if cause := self._why_lost(now):
            self._lost_s = self._lost_s + TICK_S if state == "hovering" else 0.0
            command, status = self._look_round(now), Status(now, "lost", cause)
        else:
            assert tracker.estimate and odometry
            command, status = self._follow(now, tracker.estimate, odometry, inbox)
        yield Message(topics.GUIDANCE_COMMAND, command)
        yield Message(topics.GUIDANCE_STATUS, status)

    def _why_lost(self, now: float) -> str | None:
        tracker = self._tracker
        if tracker.estimate is None:
            return "the camera does not recognise the route"
        if now - tracker.last_fix_stamp > self._settings.lost_after_s:
            return "the camera no longer recognises the route"
        if tracker.estimate.position_sigma_m > self._settings.max_sigma * self._scale_m:
            return "the camera recognises the route too vaguely"
        off_route = math.dist(tracker.estimate.pose.position, tracker.path.point(tracker.along))
        if off_route > self._settings.corridor_m:
            return f"{off_route:.1f} m from the route"
        return None

    def _look_round(self, now: float) -> Command:
        """Stay put, and after a while turn to each side in search of the route."""
        self._speed = 0.0
        if self._lost_s < LOOK_AFTER_S:
            return Command(now)
        rate = math.tau / LOOK_PERIOD_S
        return Command(
            now, yaw_rate=LOOK_RAD * rate * math.cos(rate * (self._lost_s - LOOK_AFTER_S))
        )

    def _follow(
        self, now: float, estimate: Estimate, odometry: Odometry, inbox: Inbox
    ) -> tuple[Command, Status]:
        settings, law, pose = self._settings, self._law, estimate.pose
        along, cruise = self._tracker.along, settings.speed
        if self._returning:
            along = law.path.length - along
            cruise = max(cruise * settings.return_speed_share, CRAWL)
        if law.path.length - along < ARRIVED * self._scale_m:
            return Command(now), Status(now, "done")
        map_from_body = rotation(yaw=pose.yaw) @ tilt_of(odometry.attitude)
        drag = level_drag(inbox.latest(topics.IMU), map_from_body)
        velocity = map_from_body @ odometry.velocity
        speed = law.allowed_speed(along, cruise, velocity, drag)
        speed = min(speed, cruise * self._confidence(estimate, along, cruise)) * self._fresh(now)
        self._speed = min(speed, self._speed + settings.acceleration * TICK_S)
        wanted, yaw_rate = law.steer(pose, along, self._speed, math.hypot(*velocity), drag)
        # The vehicle flies by its own biased estimate, and will have turned before it obeys.
        heading_then = pose.yaw + yaw_rate * settings.command_delay_s
        level = (wanted - estimate.state[BIAS]) @ rotation(yaw=heading_then)
        return Command(now, level, yaw_rate), Status(now, "working")

    def _fresh(self, now: float) -> float:
        """The share of any speed that is left, as the last fix ages."""
        late = now - self._tracker.last_fix_stamp - FRESH_FIX_S
        return min(max(1 - late / (self._settings.lost_after_s - FRESH_FIX_S), 0), 1)

    def _confidence(self, estimate: Estimate, along: float, cruise: float) -> float:
        """The share of cruising speed that is safe with what is known."""
        pose, path = estimate.pose, self._law.path
        sure = SURE * self._scale_m / estimate.position_sigma_m
        near = NEAR * self._scale_m / (math.dist(pose.position, path.point(along)) + 1e-6)
        facing = (FACING_RAD / (abs(wrap_angle(path.yaw(along) - pose.yaw)) + 1e-6)) ** 2
        crawl = CRAWL / cruise
        return min(max(min(sure, max(near, 0.25)), crawl), facing, 1.0)
