"""Where the drone is, as far as the gate needs to know, and whether to believe it."""

import math
from collections.abc import Iterator

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Odometry, Pose
from drone_stack.core.geometry import Array, heading, rotation, wrap_angle
from drone_stack.core.stage import Inbox
from drone_stack.navigation.guidance.path import Path
from drone_stack.navigation.mission.gate import Bound, MissionSettings
from drone_stack.navigation.mission.station import Station

MAX_TURN_RAD_S = 4.0
MAX_YAW_JUMP_RAD = 0.3
SETTLING_S = 2.0  # after a jump, for the route's filter to find its place again
EDGE_M = 0.25  # a sudden change of range is a gate's bar or a table, not the drone's drift
PAD_RADIUS_M, PAD_HEIGHT_M = 1.5, 4.0


class Whereabouts:
    inputs = (topics.ODOMETRY, topics.RANGE, topics.POSE, topics.PATH, topics.VEHICLE_STATUS)

    def __init__(self, limits: MissionSettings) -> None:
        self._limits = limits
        self._odometry: Odometry | None = None
        self._from_start = np.zeros(3)  # in the odometry's frame, with its jumps left out
        self._height_m = 0.0  # above the ground; odometry bridges what the rangefinder misses
        self._beneath_z = 0.0  # of what the rangefinder sees: it steps at each edge
        self._ranged = self._saw_the_pad = False
        self._pose: Pose | None = None
        self._path: Path | None = None
        self._jump, self._jumped_at = "", -math.inf
        self._station = Station()

    def update(self, now: float, inbox: Inbox, has_flown: bool) -> None:
        for odometry in inbox.new(topics.ODOMETRY):
            self._follow(now, odometry)
        vehicle = inbox.latest(topics.VEHICLE_STATUS)
        if vehicle and vehicle.state == "landed" and not has_flown:
            self._from_start, self._height_m, self._saw_the_pad = np.zeros(3), 0.0, True
        max_age = self._limits.max_data_age_s
        below = inbox.fresh(topics.RANGE, now, max_age)
        self._ranged = bool(below and self._odometry and 0 < below.distance_m < math.inf)
        if below and self._odometry and self._ranged:
            height_m = below.distance_m * self._odometry.attitude[2, 2]
            if abs(height_m - self._height_m) > EDGE_M:
                self._beneath_z += self._height_m - height_m
            self._height_m = height_m
        self._pose = inbox.fresh(topics.POSE, now, max_age)
        for track in inbox.new(topics.PATH):
            if len(track.points) > 1:
                self._path = Path(track.points, yaws=np.zeros(len(track.points)))

    def doubt(self, now: float) -> str | None:
        """How the odometry has lately gone wrong, if it has."""
        return self._jump if now - self._jumped_at < SETTLING_S else None

    @property
    def fence_room_m(self) -> float:
        return self._limits.geofence_m - math.hypot(*self._from_start[:2])

    @property
    def over_the_pad(self) -> bool:
        """Whether it is still low over the spot that it took off from."""
        near = math.hypot(*self._from_start[:2]) < PAD_RADIUS_M
        return self._saw_the_pad and near and self._height_m < PAD_HEIGHT_M

    @property
    def headroom_m(self) -> float:
        return self._limits.ceiling_m - self._height_m

    def bounds(self, on_route: bool) -> Iterator[Bound]:
        if self._odometry:
            yaw = heading(self._odometry.attitude)
            yield _bound(self._from_start, yaw, self._limits.geofence_m)
        if on_route and (corridor := self.corridor):
            yield corridor

    @property
    def corridor(self) -> Bound | None:
        """The nearest edge of the corridor round the route, once the route is recognised."""
        if self._pose is None or (offset := self._off_route) is None:
            return None
        return _bound(offset, self._pose.yaw, self._limits.corridor_m)

    def keep_station(self, now: float, wanted: bool) -> Command:
        """Hover against the vehicle's own drift: by the route's pose, and the rangefinder."""
        pose, odometry = self._pose, self._odometry
        if not (wanted and odometry and (pose or self._ranged)):
            self._station = Station()
            return Command(now)
        here = pose.position.copy() if pose else np.zeros(3)
        if self._ranged:  # without fixes the pose is only odometry, and drifts with the drone
            here[2] = self._beneath_z + self._height_m
        velocity = self._station.velocity(here, self._off_route, math.hypot(*odometry.velocity))
        return Command(now, velocity @ rotation(yaw=pose.yaw if pose else 0.0))

    @property
    def _off_route(self) -> Array | None:
        """From the nearest point of the route to the drone, in `map`."""
        pose, path = self._pose, self._path
        if pose is None or path is None:
            return None
        return np.asarray(pose.position - path.point(path.nearest(pose.position, 0.0, path.length)))

    def _follow(self, now: float, odometry: Odometry) -> None:
        parts = (odometry.position, odometry.attitude, odometry.velocity)
        if not all(np.isfinite(part).all() for part in parts):
            self._jump, self._jumped_at = "odometry is not a number", now
            return
        before, self._odometry = self._odometry, odometry
        if before is None:
            return
        elapsed = abs(odometry.stamp - before.stamp)
        step, expected = odometry.position - before.position, odometry.attitude @ odometry.velocity
        leap_m = math.dist(step, expected * elapsed)
        turn = wrap_angle(heading(odometry.attitude) - heading(before.attitude))
        if abs(turn) > MAX_YAW_JUMP_RAD + MAX_TURN_RAD_S * elapsed:
            self._jump, self._jumped_at = f"odometry turned {math.degrees(turn):.0f}° at once", now
            self._from_start = rotation(yaw=turn) @ self._from_start
        elif leap_m > self._limits.max_odometry_jump_m + self._limits.max_speed * elapsed**2:
            self._jump, self._jumped_at = f"odometry jumped {leap_m:.1f} m", now
        else:
            self._from_start = self._from_start + step
            self._height_m += step[2]


def _bound(offset: Array, yaw: float, limit_m: float) -> Bound:
    distance = math.hypot(*offset[:2])
    outwards = np.append(offset[:2], 0) / (distance + 1e-9)
    return Bound(outwards @ rotation(yaw=yaw), limit_m - distance)
