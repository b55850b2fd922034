"""Flight on clearance: through the gaps in a floor plan, no faster than the drone can stop."""

import math
from typing import NamedTuple

import numpy as np

from drone_stack.core.data import Clearance
from drone_stack.core.geometry import Array, limit_norm
from drone_stack.navigation.braking import stoppable_speed
from drone_stack.navigation.steering.floor_plan import FloorPlan, Place
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.navigation.steering.way_on import way_on

BEARINGS = np.radians(np.arange(-90, 91, 5.0))
NEAR_M = 3.0
REPLAN_S = 0.25
LOOK_AHEAD_M = 1.1
COMMITTED_RAD = math.radians(50)  # a sharper turn is finished whatever the model says meanwhile
ENOUGH_RUN_M = 1.2
RUN_WORTH = 0.5  # radians away from the way on that a metre of free run is worth
STOP_RUN_M = 0.25  # of free run that is left when the drone has stopped
PUSH_M = 0.3  # beyond the radius, within which things push the drone away
MAX_SLIP_RAD = math.radians(30)  # between nose and travel, so that the camera sees the way
STALLED_M_S, STALLED_S = 0.2, 0.8  # so slow for so long, the way is shut
BARE_WALL_M = 1.5  # a nearer wall can fill the view
SQUEEZE_M_S = 0.6  # through a gap that leaves no wide berth


class Sight(NamedTuple):
    """What one frame tells of the surroundings."""

    clearance: Clearance
    points: Array  # (n, 3) measured by parallax, from the camera, in the odometry frame's axes
    drift: Array  # x, y: the error in odometry's velocity


class Course(NamedTuple):
    """In the level frame."""

    bearing: float  # to turn to
    travel: float  # to fly along meanwhile
    max_speed: float
    push: Array  # a velocity to add


def free_runs(points: Array, bearings: Array, radius_m: float) -> Array:
    """How far a disc at the origin can move along each bearing before it touches a point."""
    cos, sin = np.cos(bearings)[:, None], np.sin(bearings)[:, None]
    along, across = cos * points[:, 0] + sin * points[:, 1], cos * points[:, 1] - sin * points[:, 0]
    # A point that is too near already must not bar the ways that lead past it.
    radii = np.minimum(radius_m, 0.85 * np.hypot(*points.T))
    chord = radii**2 - across**2
    runs = np.where((chord > 0) & (along > 0), along - np.sqrt(np.abs(chord)), np.inf)
    return np.asarray(runs.min(axis=1, initial=NEAR_M))


class Navigator:
    def __init__(self, settings: SteeringSettings, now: float) -> None:
        self._settings = settings
        self._plan = FloorPlan()
        self._way, self._planned_at = np.empty((0, 2)), -math.inf
        self._moved_at = now

    def course(
        self, now: float, advice: float, sight: Sight, seen_from: Place, here: Place
    ) -> Course:
        """`advice` is the bearing that the model steers for."""
        settings, clearance = self._settings, sight.clearance
        self._plan.visit(here.position)
        self._plan.add_clearance(clearance, seen_from)
        self._plan.add_points(sight.points, seen_from.position)
        if now - self._planned_at > REPLAN_S:
            if len(self._way) and abs(turn := self._bearing(here)) > COMMITTED_RAD:
                advice = turn
            self._way = way_on(self._plan, here.position, here.yaw + advice, settings.radius)
            self._planned_at = now
        points = self._plan.obstacles(here, NEAR_M)
        runs = free_runs(points, BEARINGS, settings.radius)
        wide_runs = free_runs(points, BEARINGS, settings.radius + PUSH_M)
        bearing = planned = self._bearing(here)
        if abs(bearing) < COMMITTED_RAD:
            reach = np.minimum(runs, ENOUGH_RUN_M) + np.minimum(wide_runs, ENOUGH_RUN_M)
            bearing = float(BEARINGS[(RUN_WORTH * reach - np.abs(BEARINGS - bearing)).argmax()])
        slip = min(MAX_SLIP_RAD, clearance.last_bearing_rad, -clearance.first_bearing_rad)
        travel = float(np.clip(bearing, -slip, slip))
        run, wide_run = (float(np.interp(travel, BEARINGS, each)) for each in (runs, wide_runs))
        max_speed = min(
            stoppable_speed(run - STOP_RUN_M, settings.reaction, settings.braking),
            SQUEEZE_M_S + 0.5 * wide_run,
        )
        if max_speed > STALLED_M_S or abs(bearing) > COMMITTED_RAD:
            self._moved_at = now
        elif now - self._moved_at > STALLED_S:
            self._plan.refuse(here.towards(planned, LOOK_AHEAD_M))
            self._moved_at = now
        return Course(bearing, travel, max_speed, _push_away(points, settings.radius + PUSH_M))

    def turn_from_wall(self, here: Place) -> Course | None:
        """With nothing to see: a turn on the spot, if the plan has a wall ahead to explain that."""
        points, radius = self._plan.obstacles(here, NEAR_M), self._settings.radius
        if free_runs(points, np.zeros(1), radius)[0] > BARE_WALL_M:
            return None
        bearing = math.copysign(COMMITTED_RAD, self._bearing(here))
        return Course(bearing, 0.0, 0.0, _push_away(points, radius + PUSH_M))

    def _bearing(self, here: Place) -> float:
        way = here.local(self._way)
        ranges = np.hypot(*way.T)
        onward = (ranges >= LOOK_AHEAD_M) & (np.arange(len(way)) >= ranges.argmin())
        x, y = way[onward.argmax() if onward.any() else -1]
        return math.atan2(y, x)


def _push_away(points: Array, reach_m: float) -> Array:
    """A velocity away from what is nearest on the left and on the right, which cancels in a gap."""
    push = np.zeros(2)
    for side in (points[points[:, 1] >= 0], points[points[:, 1] < 0]):
        distances = np.hypot(*side.T)
        if len(side) and (distance := distances.min()) < reach_m:
            push -= side[distances.argmin()] / max(distance, 0.01) * 1.5 * (reach_m - distance)
    return limit_norm(push, 0.4)
