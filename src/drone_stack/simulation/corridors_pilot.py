"""A privileged pilot, which knows the floor plan and the goal. It only labels and scores."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from drone_stack.core.geometry import Array, arc_lengths, wrap_angle
from drone_stack.perception.steering.judgement import BLOCKED_WITHIN_M, YAW_GAIN
from drone_stack.simulation.corridors_layout import CELL_M, Layout, direction

MOVES = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)]
LOOK_AHEAD_M = 2.0
MAX_YAW_RATE = math.pi / 2
SWATH_M = 0.2  # the drone's radius and a little


class Pilot:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        free = layout.free_m
        cells = np.argwhere(free > 0)
        self._points = layout.origin + (cells + 0.5) * CELL_M
        self._node = np.full(free.shape, -1)
        self._node[tuple(cells.T)] = np.arange(len(cells))
        # Nearness to anything is dear, so the cheapest way keeps to the middle of each gap.
        price = 1 + (0.7 / free[tuple(cells.T)]) ** 3
        edges = []
        for move in MOVES:
            ends = self._node[tuple((cells + move).T)]
            starts = np.flatnonzero(ends >= 0)
            cost = math.hypot(*move) * (price[starts] + price[ends[starts]])
            edges.append((cost, starts, ends[starts]))
        costs, starts, ends = map(np.concatenate, zip(*edges, strict=True))
        graph = coo_array((costs, (starts, ends)), (len(cells), len(cells)))
        goal = self._node[layout.cell(layout.legs[-1].point(layout.legs[-1].length))]
        _, self._next = dijkstra(graph, directed=False, indices=goal, return_predecessors=True)

    def path(self, position: Array, max_points: int = 10_000) -> Array:
        """The way from a free place (x, y) to the end of the course, (n, 2)."""
        nodes = [self._node[self._layout.cell(position)]]
        while self._next[nodes[-1]] >= 0 and len(nodes) < max_points:
            nodes.append(self._next[nodes[-1]])
        return np.asarray(self._points[nodes])

    def line(self) -> Array:
        """The way from the start to the goal."""
        path = self.path(np.zeros(2))
        return path[: np.linalg.norm(path - self._layout.goal, axis=1).argmin()]

    def heading(self, position: Array, look_ahead_m: float = LOOK_AHEAD_M) -> float:
        """Towards the furthest point of the way ahead that can be flown to in a straight line."""
        path = self.path(position, round(look_ahead_m / CELL_M))
        path = path[arc_lengths(path) <= look_ahead_m]
        lines = position + np.linspace(0, 1, 20)[:, None, None] * (path - position)
        free = self._layout.free_m[self._layout.cell(lines)]
        reachable = free.min(axis=0) >= min(0.4, free[0, 0])
        x, y = path[np.flatnonzero(reachable)[-1]] - position
        return math.atan2(y, x)

    def yaw_rate(self, position: Array, yaw: float) -> float:
        wanted = YAW_GAIN * wrap_angle(self.heading(position) - yaw)
        return float(np.clip(wanted, -MAX_YAW_RATE, MAX_YAW_RATE))

    def blocked(self, position: Array, yaw: float) -> bool:
        reach = np.arange(0.3, BLOCKED_WITHIN_M - SWATH_M, CELL_M / 2)[:, None]
        ahead = self._layout.cell(position + reach * direction(yaw))
        return bool(self._layout.free_m[ahead].min() < SWATH_M)
