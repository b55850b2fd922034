"""Distances from the drone's own motion, for when a surface is too near to judge by its looks.

Within about 1.5 m an obstacle's foot leaves the view, and one frame cannot tell how far it is.
Corners that are followed from frame to frame can. They also show which way the drone really moves.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np

from drone_stack.core.camera import Camera, resize
from drone_stack.core.geometry import Array
from drone_stack.perception.steering.drift import Drift

SIZE = (320, 240)  # pixels, at which corners are followed
CELL = 16  # pixels: each cell of the image keeps a corner
SKIPPED_ROWS = 3  # of cells, at the top and at the bottom: they show mostly ceiling and floor
MIN_STRENGTH = 1e-11  # Harris's, which is negative on an edge: that could slide along itself
SEARCH: dict[str, Any] = {
    "winSize": (11, 11),
    "maxLevel": 2,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    "minEigThreshold": 1e-5,  # a dim, painted wall has little more
}
VIEWS, MIN_VIEWS = 9, 4  # that place a point
MIN_INTERVAL_S, MAX_INTERVAL_S = 0.07, 0.5  # between views
MIN_BASELINE_M = 0.12
MIN_PARALLAX_RAD = 0.03
MIN_DISTANCE_M = 0.15
MISS_RAD, MISS_SHARE = 0.004, 0.06  # a ray may miss its point by this, plus a share of the parallax
SLIPPED = 3.0  # times that allowance


class View(NamedTuple):
    stamp: float
    position: Array  # by odometry
    world_from_optical: Array


class Parallax:
    def __init__(self) -> None:
        self.drift = Drift()
        self._views: deque[View] = deque(maxlen=VIEWS)  # newest first
        self._grey = np.zeros(SIZE[::-1], np.uint8)
        self._pixels: Array = np.empty((0, 2))
        self._rays = np.empty((0, VIEWS, 3))  # unit, in the world's axes; 0 before a corner's time

    def add(self, image: Array, camera: Camera, view: View) -> Array:
        """The points (n, 3) that can be placed, from the camera, in the odometry frame's axes."""
        interval_s = view.stamp - self._views[0].stamp if self._views else math.inf
        if 0 <= interval_s < MIN_INTERVAL_S:
            return np.empty((0, 3))
        camera, grey = camera.scaled(*SIZE), cv2.cvtColor(resize(image, *SIZE), cv2.COLOR_RGB2GRAY)
        if 0 < interval_s < MAX_INTERVAL_S:
            self._follow(grey, camera, view)
        else:
            self._views.clear()
            self._keep(np.zeros(len(self._pixels), bool))
        self._grey = grey
        self._views.appendleft(view)
        fresh = _new_corners(grey, self._pixels)
        self._pixels = np.vstack([self._pixels, fresh])
        self._rays = np.vstack([np.roll(self._rays, 1, axis=1), np.zeros((len(fresh), VIEWS, 3))])
        rays = camera.rays(self._pixels) @ view.world_from_optical.T
        self._rays[:, 0] = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        if len(self._views) <= MIN_VIEWS:
            return np.empty((0, 3))
        then, pairs = self._views[MIN_VIEWS], self._rays[:, [MIN_VIEWS, 0]]
        moved, span_s = view.position - then.position, view.stamp - then.stamp
        self.drift.update(pairs[pairs[:, 0].any(axis=1)], moved, span_s, interval_s)
        return self._triangulate()

    def _keep(self, kept: Array) -> None:
        self._pixels, self._rays = self._pixels[kept], self._rays[kept]

    def _follow(self, grey: Array, camera: Camera, view: View) -> None:
        """Each search starts where the turn since the last view has taken the corner."""
        self._keep(self._rays[:, 0] @ view.world_from_optical[:, 2] > 0.3)
        if not len(self._pixels):
            return
        expected = camera.project(self._rays[:, 0] @ view.world_from_optical).astype(np.float32)
        self._pixels, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, grey, self._pixels.astype(np.float32), expected, **SEARCH
        )
        self._keep((found[:, 0] == 1) & camera.contains(self._pixels, 2))
        half_cells = self._pixels // (CELL / 2) @ (1, SIZE[0])
        _, oldest_of_each_cell = np.unique(half_cells, return_index=True)
        self._keep(np.sort(oldest_of_each_cell))

    def _triangulate(self) -> Array:
        """Along each newest ray, the point that the earlier rays agree on."""
        stamps, positions, _ = map(np.array, zip(*self._views, strict=True))
        origins = positions - positions[0] + np.outer(stamps[0] - stamps, self.drift.velocity)
        rays = self._rays[:, : len(origins)]
        sweeps, offsets = np.cross(rays, rays[:, :1]), np.cross(rays, origins)
        distances = (sweeps * offsets).sum((1, 2)) / np.square(sweeps).sum((1, 2)).clip(1e-12)
        points = rays[:, 0] * distances[:, None]
        misses_m = np.linalg.norm(sweeps * distances[:, None, None] - offsets, axis=2)
        reaches_m = np.linalg.norm(points[:, None] - origins, axis=2).clip(MIN_DISTANCE_M)
        parallax = np.linalg.norm(sweeps, axis=2).max(axis=1)
        misses = (misses_m / reaches_m).max(axis=1) / (MISS_RAD + MISS_SHARE * parallax)
        seen = rays.any(axis=2)
        baselines = (seen * np.linalg.norm(origins, axis=1)).max(axis=1)
        young = seen.sum(axis=1) < MIN_VIEWS
        self._keep(young | (misses < SLIPPED))
        spread = (parallax > MIN_PARALLAX_RAD) & (baselines > MIN_BASELINE_M)
        return np.asarray(points[~young & spread & (misses < 1) & (distances > MIN_DISTANCE_M)])


def _new_corners(grey: Array, pixels: Array) -> Array:
    """The strongest corner of each empty cell, so that a faint surface gets its share."""
    columns, rows, side = SIZE[0] // CELL, SIZE[1] // CELL, CELL // 2
    strengths = cv2.cornerHarris(resize(grey, columns * side, rows * side), 4, 3, 0.1)
    cells = strengths.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)
    wanted = cells.max(axis=2) > MIN_STRENGTH
    wanted[:SKIPPED_ROWS] = wanted[rows - SKIPPED_ROWS :] = False
    wanted[tuple((pixels[:, ::-1] // CELL).astype(int).T)] = False
    within = np.column_stack(np.divmod(cells[wanted].argmax(axis=1), side))
    return np.asarray((np.argwhere(wanted) * CELL + 2 * within + 0.5)[:, ::-1])
