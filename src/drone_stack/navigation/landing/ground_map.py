"""Evidence about the ground, gathered over time in a grid that is fixed to it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.landing.ground_view import Grid, GroundView

CELL_M = 0.25
CELLS = 176
RECENTRE_M = 2.0
LEARNING_S = 0.6  # short, because odometry drifts
FORGETTING_S = 60.0  # so ground that was certain is doubtful 13 s after it was last seen
LONGEST_FRAME_S = 0.4  # no single frame can make ground safe


class Marks:
    """Places, to the nearest half metre, each remembered for a while."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s = memory_s
        self._stamps: dict[tuple[int, int], float] = {}

    def add(self, stamp: float, points: list[Array]) -> None:
        self._stamps = {at: t for at, t in self._stamps.items() if stamp - t < self._memory_s}
        self._stamps |= {(round(2 * x), round(2 * y)): stamp for x, y in points}

    def on(self, grid: Grid, radius_m: float = 0.0) -> Array:
        """Which cells lie that near to a mark."""
        marked = np.zeros(grid.shape, np.uint8)
        for square in self._stamps:
            row, column = grid.cell(np.array(square) / 2)
            cv2.circle(marked, (column, row), round(radius_m / grid.cell_m), 1, cv2.FILLED)
        return marked.view(bool)


class GroundMap:
    """Three layers of probability. Ground never seen is 0 in each, and so is never safe."""

    def __init__(self) -> None:
        self.grid = Grid(np.zeros(2), CELL_M, (CELLS, CELLS))
        self.layers = np.zeros((3, CELLS, CELLS), np.float32)
        self._stamp: float | None = None

    def observe(self, stamp: float, layers: list[Array], view: GroundView, beneath: Array) -> None:
        """Blend in three layers that span a frame taken above the map position `beneath`."""
        self._follow(beneath)
        elapsed = 0.0 if self._stamp is None else max(stamp - self._stamp, 0.0)
        self._stamp = stamp
        local = replace(self.grid, origin=self.grid.origin - beneath)
        seen, *evidence = cv2.split(
            view.laid_on(local, cv2.merge([np.ones_like(layers[0]), *layers]))
        )
        rate = 1 - math.exp(-min(elapsed, LONGEST_FRAME_S) / LEARNING_S)
        self.layers *= (1 - rate * seen) * (seen + (1 - seen) * math.exp(-elapsed / FORGETTING_S))
        self.layers += rate * np.array(evidence)

    def round_about(self, point: Array, half_side_m: float) -> Array:
        """Each layer's mean in a square."""
        (row, column), half = self.grid.cell(point), round(half_side_m / CELL_M)
        rows, columns = (slice(max(n - half, 0), max(n + half + 1, 0)) for n in (row, column))
        return np.asarray(self.layers[:, rows, columns].sum(axis=(1, 2)) / (2 * half + 1) ** 2)

    def _follow(self, beneath: Array) -> None:
        offset = beneath - self.grid.point(CELLS // 2, CELLS // 2)
        if np.abs(offset).max() > RECENTRE_M:
            columns, rows = np.rint(offset / CELL_M)
            shift = np.array([[1, 0, -columns], [0, 1, -rows]])
            for layer in self.layers:
                layer[:] = cv2.warpAffine(layer, shift, (CELLS, CELLS), flags=cv2.INTER_NEAREST)
            self.grid = replace(self.grid, origin=self.grid.point(int(rows), int(columns)))
