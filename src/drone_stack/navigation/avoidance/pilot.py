"""Brakes for what is in the lane, flies the detour or waits, and retraces detours on a return."""

import math
from typing import NamedTuple

import numpy as np

from drone_stack.core.geometry import Array, arc_lengths, limit_norm
from drone_stack.navigation.avoidance.detour import find_detour
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Things
from drone_stack.navigation.braking import stoppable_speed

# Lengths are in margins.
STANDOFF = 2.5  # from what cannot be passed
LEAD = 1.0  # how far ahead on a detour the drone aims
TAKE_OVER = 1.5  # before a detour's first corner
REJOINED = 0.25
IN_THE_WAY = 0.8  # either side of the line
HOLDING = 0.6  # of the way back to its waiting place, in each reaction time
LOOMING_RAD = math.radians(10)  # what looks so wide may be near
CALM_S = 3.0  # without a sign of it, before a drone that has stopped goes on
ALARM_RATE = 3.0  # but a glimpse holds it for only so many times as long as that lasted
PASSED_ROWS = 6  # behind the drone, what is new still shapes the detour
LONGEST_TICK_S = 0.3  # a longer gap was spent in another state, and is no waiting
AVOIDING, WAITING = "avoiding something new", "waiting for the way to clear"


class Advice(NamedTuple):
    """Either a limit on guidance's speed along the route, or a velocity in `map` instead."""

    speed_limit: float = math.inf
    velocity: Array | None = None
    activity: str = ""


class DetourPilot:
    def __init__(self, lane: Lane, things: Things, settings: AvoidanceSettings) -> None:
        self._lane, self._things, self._settings = lane, things, settings
        self._astray = False
        self._trail = np.zeros(lane.rows)  # the offset at which each row was left
        self._waiting_at: tuple[float, float] | None = None
        self._advised_at = self._seen_to = -math.inf
        self._alarm_s = 0.0  # for which it would stay stopped, if the thing left now
        self.waited_s = 0.0

    def _speed_within(self, room_m: float, final_speed: float = 0.0) -> float:
        settings = self._settings
        return stoppable_speed(room_m, settings.reaction_s, settings.braking, final_speed)

    def sighted(self, along: float, in_view_m: float) -> None:
        """From `along`, the camera has had so much of the route in view."""
        margin = self._settings.margin_m
        sure_m = self._settings.range_m - STANDOFF * margin
        self._seen_to = along + min(in_view_m - margin / 2, sure_m)

    def forget_waiting(self) -> None:
        """A person has flown it, perhaps past what it was waiting for."""
        self._waiting_at, self._alarm_s, self.waited_s = None, 0.0, 0.0

    def onward(self, now: float, position: Array, along: float) -> Advice:
        settings, elapsed = self._settings, min(now - self._advised_at, LONGEST_TICK_S)
        self._advised_at = now
        # It still creeps on: what tilts the camera off the way may be the wind alone.
        fastest = max(self._speed_within(self._seen_to - along), settings.speed / 2)
        if settings.detour_m:
            advice = self._past_things(position, along, elapsed)
            if self._things.hiding_rad:  # however far it seems, its outline may hold a nearer one
                fastest = min(fastest, settings.speed)
                advice = advice._replace(activity=advice.activity or AVOIDING)
            self._things.passing, self._things.astray = advice.activity != WAITING, self._astray
        else:
            advice = self._short_of_things(position, along, elapsed)
        return advice._replace(speed_limit=min(advice.speed_limit, fastest))

    def _short_of_things(self, position: Array, along: float, elapsed: float) -> Advice:
        """A tight bend leaves no time to find a depth, so it stops early, and is slow to go on."""
        hiding_rad, room_m = self._things.hiding_rad, self._room_m(along)
        near = hiding_rad > LOOMING_RAD or room_m <= self._lane.row_m
        alarmed = near or (self._waiting_at and (hiding_rad or room_m < math.inf))
        change = ALARM_RATE * elapsed if alarmed else -elapsed
        self._alarm_s = min(max(self._alarm_s + change, 0.0), CALM_S)
        if self._alarm_s > 0:
            return self._stop(position, along, 0.0, 0.0, elapsed)
        self._waiting_at, self.waited_s = None, max(self.waited_s - elapsed, 0.0)
        if hiding_rad or room_m < math.inf:
            return Advice(self._settings.speed / 2, None, AVOIDING)
        return Advice()

    def _new_and_old(self, rows: slice) -> tuple[Array, Array]:
        new, old = self._things.cells(rows), self._lane.remembered(rows)
        if not new.any():
            return new, old
        explained = new & self._lane.explained(rows)
        return new & ~explained, old | explained

    def _room_m(self, along: float) -> float:
        """How far it may go on along the line, before it must stop for something new."""
        lane, margin = self._lane, self._settings.margin_m
        new, _ = self._new_and_old(lane.ahead(along))
        rows = np.flatnonzero(new[:, np.abs(lane.offsets) <= IN_THE_WAY * margin].any(axis=1))
        return float(lane.row_m * rows[0] - STANDOFF * margin) if len(rows) else math.inf

    def _past_things(self, position: Array, along: float, elapsed: float) -> Advice:
        lane, margin = self._lane, self._settings.margin_m
        rows, offset = lane.ahead(along, PASSED_ROWS), lane.offset_of(position, along)
        new, old = self._new_and_old(rows)
        here = lane.row_of(along) - rows.start
        self._trail[lane.row_of(along)] = offset * self._astray
        self._trail[lane.row_of(along) + 1 :] = 0  # of an earlier lap
        room_m = self._room_m(along)
        self._astray &= abs(offset) > REJOINED * margin
        if room_m == math.inf and not self._astray:
            self._waiting_at, self.waited_s = None, max(self.waited_s - elapsed, 0.0)
            return Advice()
        near = np.abs(lane.offsets) <= self._settings.detour_m
        allowed = (lane.looked_at[rows] & near) | ~lane.beside_the_line
        corners = find_detour(new, old, allowed, (here, lane.column_of(offset)))
        if corners is None:
            return self._stop(position, along, offset, 0.0 if self._astray else room_m, elapsed)
        self._waiting_at, self.waited_s = None, max(self.waited_s - elapsed / 2, 0.0)
        way = np.array([((rows.start + row) * lane.row_m, lane.offsets[c]) for row, c in corners])
        return self._follow(position, along, offset, way)

    def back(self, position: Array, along: float) -> Advice:
        """Tail first the camera sees nothing of the way, so the way out is all that is known."""
        lane = self._lane
        rows = np.arange(lane.row_of(along), lane.row_of(along - self._settings.range_m) - 1, -1)
        offset = lane.offset_of(position, along)
        self._astray &= abs(offset) > REJOINED * self._settings.margin_m
        way = np.column_stack([rows * lane.row_m, self._trail[rows]])
        return self._follow(position, along, offset, way)

    def _follow(self, position: Array, along: float, offset: float, way: Array) -> Advice:
        """`way` (n, 2) is by distance along the route and offset from it."""
        settings, margin = self._settings, self._settings.margin_m
        off_route = way[np.abs(way[:, 1]) > 2 * REJOINED * margin]
        if not self._astray:
            if not len(off_route):
                return Advice()
            room_m = abs(off_route[0, 0] - along) - TAKE_OVER * margin
            if room_m > 0:
                return Advice(self._speed_within(room_m, settings.speed), None, AVOIDING)
        self._astray = True
        way = np.vstack([[way[0, 0], offset], way[1:]])
        travelled = arc_lengths(way)
        target = (float(np.interp(LEAD * margin, travelled, column)) for column in way.T)
        return Advice(velocity=self._towards(position, *target), activity=AVOIDING)

    def _stop(
        self, position: Array, along: float, offset: float, room_m: float, elapsed: float
    ) -> Advice:
        if room_m > self._lane.row_m and self._waiting_at is None:
            return Advice(self._speed_within(room_m), None, AVOIDING)
        self._waiting_at = self._waiting_at or (along + min(room_m, 0), offset * self._astray)
        self.waited_s += elapsed
        error = self._lane.point(*self._waiting_at) - position
        velocity = limit_norm(HOLDING * error / self._settings.reaction_s, self._settings.speed)
        return Advice(velocity=velocity, activity=WAITING if self.waited_s > 1 else AVOIDING)

    def _towards(self, position: Array, along: float, offset: float) -> Array:
        speed, lead_m = self._settings.speed, LEAD * self._settings.margin_m
        return limit_norm((self._lane.point(along, offset) - position) * speed / lead_m, speed)
