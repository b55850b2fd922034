"""A map of the surroundings at flying height: what is in the way, and what has been flown."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from drone_stack.core.data import Clearance
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.perception.steering.clearance import bearings_of

CELL_M = 0.1
CELLS = 180  # along each side
RECENTRE_M = 1.0
SIGHT_M = 4.5  # the model's clearance is too rough beyond this
THICKNESS_M = 0.4  # assumed of whatever the model sees
UNSURE_M = 1.5  # a nearer obstacle's foot is out of view, so the model can only guess
MEASURED_M = 3.0  # and parallax beyond this
BAND_M = 0.5  # above and below the camera, within which a measured point is in the way
MAX_HITS = 4.0
COVERED_M = 1.5  # round the drone, which counts as flown over
REFUSED_M = 0.6
OWN_M = 0.15  # the drone itself is there, so nothing else is


class Place(NamedTuple):
    position: Array  # x, y
    yaw: float

    def local(self, points: Array) -> Array:
        return np.asarray((points - self.position) @ rotation(yaw=self.yaw)[:2, :2])

    def towards(self, bearing: float, distance_m: float) -> Array:
        yaw = self.yaw + bearing
        return np.asarray(self.position + distance_m * np.array([math.cos(yaw), math.sin(yaw)]))


class FloorPlan:
    """Layers are indexed [x, y], and scroll with the drone."""

    def __init__(self) -> None:
        self._layers = np.zeros((4, CELLS, CELLS), np.float32)
        self._judged = self._layers[0]  # by the model: from -1 for free to 1 for taken
        self._hits = self._layers[1]  # a tally of measured points
        self.progress = self._layers[2]  # metres from the start, near the trail; else 0
        self.refusals = self._layers[3]  # how often the way through here has proved shut
        self._progress_m = CELL_M
        self._corner = np.full(2, -CELLS // 2)  # in cells from the origin

    @property
    def taken(self) -> Array:
        return np.asarray((self._judged > 0.3) | (self._hits >= 1))

    @property
    def solidity(self) -> Array:
        """From 0 to 2: 1 for the model's certainty, and 1 for measured points."""
        return np.asarray(self._judged.clip(0) + self._hits / MAX_HITS)

    @property
    def free(self) -> Array:
        return np.asarray((self._judged < -0.1) & (self._hits < 1))

    def cells(self, points: Array) -> Array:
        return np.asarray(np.floor(points / CELL_M).astype(int) - self._corner)

    def centres(self, cells: Array) -> Array:
        return np.asarray((cells + self._corner + 0.5) * CELL_M)

    def visit(self, position: Array) -> None:
        """The drone is here. Free ground within reach gets its distance from the start."""
        window, x, y = self._around(position, COVERED_M)
        ranges = np.hypot(x, y)
        self._judged[window][ranges < OWN_M], self._hits[window][ranges < OWN_M] = -1, 0
        progress, here = self.progress[window], ranges.argmin()
        self._progress_m = float(progress.flat[here]) or self._progress_m
        near = (self.free[window] & (ranges < COVERED_M)).astype(np.uint8)
        _, parts = cv2.connectedComponents(near, connectivity=4)  # a partition divides them
        fresh = (parts == parts.flat[here]) & (progress == 0)
        progress[fresh] = self._progress_m + ranges[fresh]

    def refuse(self, position: Array) -> None:
        """The way through here has proved shut."""
        window, x, y = self._around(position, REFUSED_M)
        self.refusals[window] += np.hypot(x, y) < REFUSED_M

    def add_clearance(self, clearance: Clearance, seen_from: Place) -> None:
        """A running mean of what the model says of each cell."""
        window, x, y = self._around(seen_from.position, SIGHT_M)
        ranges, bearings = np.hypot(x, y), wrap_angle(np.arctan2(y, x) - np.float32(seen_from.yaw))
        first, second = bearings_of(clearance)[:2]
        sectors = np.rint((bearings - first) / (second - first)).astype(int)
        in_view = (sectors >= 0) & (sectors < len(clearance.distances_m)) & (ranges < SIGHT_M)
        ranges, clear = ranges[in_view], clearance.distances_m[sectors[in_view]]
        rate = np.interp(ranges, (2, SIGHT_M), (0.25, 0.08)) * (ranges < clear + THICKNESS_M)
        rate *= np.where(clear < UNSURE_M, 0.4, 1.0)
        judged = self._judged[window]
        judged[in_view] += rate * (np.sign(ranges - clear) - judged[in_view])

    def add_points(self, points: Array, position: Array) -> None:
        """Measured points (n, 3), from a camera at `position`. The way to each is free."""
        self._scroll(position)
        points = points[np.abs(points[:, 2]) < BAND_M]
        ranges = np.hypot(points[:, 0], points[:, 1]).clip(CELL_M)
        level = np.abs(points[:, 2]) < 0.15 * ranges  # others may pass over or under something
        shares = np.minimum(0.85 * ranges - CELL_M, SIGHT_M)[level] / ranges[level]
        ends = self.cells(position + points[level, :2] * shares[:, None])
        lines = np.stack([np.broadcast_to(self.cells(position), ends.shape), ends], axis=1)
        swept = np.zeros((CELLS, CELLS), np.uint8)
        cv2.polylines(swept, list(lines[..., ::-1].astype(np.int32)), False, (1,))
        crossed = swept > 0
        self._hits[crossed] = np.maximum(self._hits[crossed] - 0.5, 0)
        self._judged[crossed] += 0.3 * (-1 - self._judged[crossed])
        near = ranges < MEASURED_M
        x, y = self.cells(position + points[near, :2]).T
        weights = np.interp(ranges[near], (1.5, MEASURED_M), (0.7, 0.3))
        self._hits[x, y] = np.minimum(self._hits[x, y] + weights, MAX_HITS)

    def obstacles(self, here: Place, within_m: float) -> Array:
        """The taken cells' centres (n, 2), in the level frame."""
        window, x, y = self._around(here.position, within_m)
        rows, columns = np.nonzero(self.taken[window])
        return Place(np.zeros(2), here.yaw).local(np.column_stack([x[rows, 0], y[0, columns]]))

    def _scroll(self, position: Array) -> None:
        shift = self.cells(position) - CELLS // 2
        if np.abs(shift).max() * CELL_M > RECENTRE_M:
            move = np.array([[1.0, 0, -shift[1]], [0, 1, -shift[0]]])
            for layer in self._layers:
                layer[:] = cv2.warpAffine(layer, move, (CELLS, CELLS), flags=cv2.INTER_NEAREST)
            self._corner = self._corner + shift

    def _around(self, position: Array, reach_m: float) -> tuple[tuple[slice, slice], Array, Array]:
        """A square of cells, with its x as a column and its y as a row, from `position`."""
        self._scroll(position)
        reach = math.ceil(reach_m / CELL_M)
        cells = self.cells(position) + np.arange(-reach, reach + 1)[:, None]
        x, y = (self.centres(cells) - position).astype(np.float32).T
        low, high = cells[0], cells[-1] + 1
        return (slice(low[0], high[0]), slice(low[1], high[1])), x[:, None], y[None]
