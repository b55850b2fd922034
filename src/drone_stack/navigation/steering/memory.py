"""Short memories in the odometry frame: what has left the view, and where the drone has been."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from drone_stack.core.data import Clearance
from drone_stack.core.geometry import Array, rotation
from drone_stack.perception.steering.clearance import obstacle_points

FORGET_S = 3.0  # odometry drifts by about a drone's width in this time
CONFIRM_S = 0.15  # within the view, a newer frame overrules an older one after this
NEAR_M = 4.0
CRUMB_M = 0.3
CRUMBS = 150
RECENT_CRUMBS = 8  # the stretch that is being flown is not a place visited before
SAME_PLACE_M = 0.9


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
    def __init__(self) -> None:
        self._crumbs: deque[Array] = deque(maxlen=CRUMBS)  # x, y, direction of travel

    def add(self, position: Array) -> bool:
        """Whether the drone has just reached new ground."""
        step = position - self._crumbs[-1][:2] if self._crumbs else np.array([CRUMB_M, 0.0])
        if math.hypot(*step) < CRUMB_M:
            return False
        self._crumbs.append(np.append(position, math.atan2(step[1], step[0])))
        return bool(self.familiarity(position[None])[0] < 0.5)

    def _earlier(self) -> Array:
        return np.array(self._crumbs).reshape(-1, 3)[:-RECENT_CRUMBS]

    def familiarity(self, points: Array) -> Array:
        """1 on the earlier trail, falling to 0 away from it."""
        distances = np.linalg.norm(points[:, None] - self._earlier()[:, :2], axis=2)
        return np.asarray(np.exp(-((distances.min(axis=1, initial=99) / SAME_PLACE_M) ** 2)))
