"""Short memories in the odometry frame: what has left the view, and where the drone has been."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from drone_stack.core.data import Clearance
from drone_stack.core.geometry import Array, rotation
from drone_stack.perception.steering.clearance import bearings_of, obstacle_points

FORGET_S = 3.0  # odometry drifts by about a drone's width in this time
CONFIRM_S = 0.35  # within the view, a newer frame overrules an older one after this
NEAR_M = 4.0
CRUMB_M = 0.3
CRUMBS = 80
RECENT_CRUMBS = 5  # the stretch that is being flown is not a place visited before
FRESH_CRUMBS = 40  # older ones have drifted too far to tell a corridor from its neighbour
SAME_PLACE_M = 0.75


class Place(NamedTuple):
    position: Array  # x, y
    yaw: float

    def local(self, points: Array) -> Array:
        return np.asarray((points - self.position) @ rotation(yaw=self.yaw)[:2, :2])

    def placed(self, points: Array) -> Array:
        return np.asarray(points @ rotation(yaw=self.yaw)[:2, :2].T + self.position)


def free_runs(points: Array, bearings: Array, radius_m: float) -> Array:
    """How far a disc at the origin can move along each bearing before it touches a point."""
    cos, sin = np.cos(bearings)[:, None], np.sin(bearings)[:, None]
    along, across = cos * points[:, 0] + sin * points[:, 1], cos * points[:, 1] - sin * points[:, 0]
    # A point that is too near already must not bar the ways that lead past it.
    radii = np.minimum(radius_m, 0.85 * np.hypot(*points.T))
    chord = radii**2 - across**2
    runs = np.where((chord > 0) & (along > 0), along - np.sqrt(np.abs(chord)), np.inf)
    return np.asarray(runs.min(axis=1, initial=NEAR_M))


class Surroundings:
    def __init__(self) -> None:
        self._points, self._stamps = np.empty((0, 2)), np.empty(0)

    def add(self, clearance: Clearance, seen_from: Place) -> None:
        x, y = seen_from.local(self._points).T
        bearings, ages = np.arctan2(y, x), clearance.stamp - self._stamps
        in_view = (bearings > clearance.first_bearing_rad) & (bearings < clearance.last_bearing_rad)
        kept = ages < np.where(in_view, CONFIRM_S, FORGET_S)
        fresh = seen_from.placed(obstacle_points(clearance)[clearance.distances_m < NEAR_M])
        self._points = np.vstack([self._points[kept], fresh])
        self._stamps = np.append(self._stamps[kept], np.full(len(fresh), clearance.stamp))

    def around(self, here: Place) -> Array:
        return here.local(self._points)


class Trail:
    """Where the drone has flown onwards. What it flies in retreat leaves no crumbs."""

    def __init__(self) -> None:
        self._crumbs: deque[Array] = deque(maxlen=CRUMBS)  # x, y, heading

    def add(self, here: Place) -> bool:
        """Whether the drone has just reached new ground."""
        if self._crumbs and math.dist(here.position, self._crumbs[-1][:2]) < CRUMB_M:
            return False
        self._crumbs.append(np.append(here.position, here.yaw))
        return bool(self.distances(here.position[None])[0] > SAME_PLACE_M)

    def distances(self, points: Array) -> Array:
        """From each point to the trail, its newest stretch aside."""
        earlier = np.array(self._crumbs).reshape(-1, 3)[:-RECENT_CRUMBS, :2]
        return np.asarray(np.linalg.norm(points[:, None] - earlier, axis=2).min(axis=1, initial=99))

    def runs_along(self, view: Place) -> bool:
        """Whether the passage that a view looks down has been flown, in either direction."""
        crumbs = np.array(self._crumbs).reshape(-1, 3)[-FRESH_CRUMBS:]
        x, y = view.local(crumbs[:, :2]).T
        alignment = np.cos(crumbs[:, 2] - view.yaw)
        # Flying back the way it came is the worse mistake, so that gets more allowance for drift.
        came = (alignment < -0.7) & (x > 0.8) & (np.abs(y) < 2.5)
        went = (alignment > 0.8) & (x > 1.5) & (np.abs(y) < 1.2)
        return bool(((came | went) & (x < 6)).sum() >= 3)

    def way_back(self, clearance: Clearance, seen_from: Place) -> float | None:
        """The heading back along the trail, if that is what the camera is looking down.

        Crumbs count if they are dead ahead or in plain sight: others lie behind a partition.
        """
        crumbs = np.array(self._crumbs).reshape(-1, 3)[-FRESH_CRUMBS:]
        x, y = seen_from.local(crumbs[:, :2]).T
        sight = np.interp(np.arctan2(y, x), bearings_of(clearance), clearance.distances_m, 0, 0)
        ahead = (x > 1.0) & (x < NEAR_M) & ((np.hypot(x, y) < sight) | (np.abs(y) < 0.7))
        backwards = crumbs[ahead & (np.cos(crumbs[:, 2] - seen_from.yaw) < -0.8), 2] + math.pi
        if len(backwards) < 4:
            return None
        return math.atan2(np.sin(backwards).sum(), np.cos(backwards).sum())
