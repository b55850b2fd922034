"""Moving out of a gate or a doorway after a stop, so that no climb or descent can meet it."""

import math

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Pose
from drone_stack.core.geometry import Array, limit_norm, rotation
from drone_stack.core.stage import Inbox
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Things
from drone_stack.navigation.guidance.settings import CRAWL
from drone_stack.perception.locator.route import Route

STOPPED_STATES = ("hovering", "clearing")
STOPPING_S = 2.5  # to come to rest, and for trouble that is brief to pass
RECKONING_S = 7.0  # after the last fix; from then on the pose is too poor to move by
FRESH_S = 0.45
BESIDE = 1.6  # margins: what is nearer to a side makes a row tight
ROOM_ROWS, MAX_ROWS = 4, 8  # wanted from the nearest tight row, and the longest way to get them
SPEED_SHARE = 0.5  # of a detour's


def roomiest_row(tight: Array, known: Array, here: int) -> int:
    """Where to go from `here`: only away from tight rows, and only over rows that are known."""
    rows = np.arange(len(tight))
    to_other_kind = np.abs(rows[:, None] - rows).min(
        axis=1, where=tight[:, None] != tight, initial=len(rows)
    )
    room = np.minimum(np.where(tight, 1 - to_other_kind, to_other_kind), ROOM_ROWS)
    goal = here
    while True:
        near = [row for row in (goal, goal - 1, goal + 1) if 0 <= row < len(rows) and known[row]]
        best = max(near, key=room.__getitem__, default=goal)
        if room[best] <= room[goal]:
            return goal if room[goal] > 0 and abs(goal - here) <= MAX_ROWS else here
        goal = best


class Clearing:
    """It goes back the way that it came, or on over what the camera has just seen to be empty.

    It moves soon after the stop and not just before the landing, since a blind drone's pose is
    good for only a few seconds.
    """

    def __init__(
        self, route: Route, lane: Lane, things: Things, settings: AvoidanceSettings
    ) -> None:
        self._route, self._lane, self._things, self._settings = route, lane, things, settings
        self._seen: Pose | None = None
        self._stopped_at: float | None = None
        self._moving = False

    def command(
        self, now: float, inbox: Inbox, state: str, reckoned: Pose | None, along: float
    ) -> Command | None:
        """None if there is nothing to do. `reckoned` is guidance's pose, if it can be believed."""
        for fix in inbox.new(topics.FIX):
            if fix.keyframe is not None and 0 <= fix.keyframe < len(self._route.keyframes):
                self._seen = self._route.pose_of(fix)
        if state not in STOPPED_STATES:
            self._stopped_at, self._moving = None, False
            return None
        if self._stopped_at is None:
            self._stopped_at = now
        if (pose := self._pose(now, reckoned)) is None:
            return None
        reach_m, stopped_s = self._settings.range_m / 2, now - self._stopped_at
        along = self._lane.path.nearest(pose.position, along - reach_m, along + reach_m)
        if stopped_s < STOPPING_S / 2 or self._lane.recall(along) or stopped_s < STOPPING_S:
            return Command(now) if state == "clearing" else None  # the mission brings it to rest
        velocity = self._velocity(pose.position, along)
        self._moving = velocity is not None
        return None if velocity is None else Command(now, velocity @ rotation(yaw=pose.yaw))

    def _pose(self, now: float, reckoned: Pose | None) -> Pose | None:
        """Without odometry or guidance, the camera's last fix serves."""
        unseen_s = now - self._seen.stamp if self._seen else math.inf
        if reckoned and now - reckoned.stamp <= FRESH_S:
            return reckoned if unseen_s <= RECKONING_S else None
        return self._seen if unseen_s <= FRESH_S else None

    def _velocity(self, position: Array, along: float) -> Array | None:
        lane, margin = self._lane, self._settings.margin_m
        offset = lane.offset_of(position, along)
        astray = math.dist(position[:2], lane.path.point(along)[:2])
        if not astray <= BESIDE * margin:  # off the route, its memory is no guide
            return None
        rows = lane.ahead(along, MAX_ROWS + ROOM_ROWS)
        beside, here = np.abs(lane.offsets - offset) < BESIDE * margin, lane.row_of(along)
        taken = lane.remembered(rows) | self._things.cells(rows)
        tight = np.asarray(taken[:, beside].any(axis=1))
        flown = np.arange(len(tight)) <= here - rows.start
        known = flown | lane.looked_at[rows, lane.column_of(offset)]
        way = rows.start + roomiest_row(tight, known, here - rows.start) - here
        if abs(way) < (1 if self._moving else 2):
            return None
        # In a gate it makes for the line, which is known to be free, unless it has left that
        # to pass something.
        target = lane.point(along + math.copysign(margin, way), offset if self._things else 0.0)
        level = np.append((target - position)[:2], 0.0)  # a blind drone's height has drifted
        speed = max(SPEED_SHARE * self._settings.speed, CRAWL)
        return limit_norm(level * speed / margin, speed)
