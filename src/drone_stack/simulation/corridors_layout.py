"""The floor plan of a seeded corridor course. It starts at the origin, heading along x."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from drone_stack.core.geometry import Array

CELL_M = 0.1
WIDTHS_M = (1.8, 2.0, 2.4, 2.8, 3.2)
LEGS = 7
MIN_GAP_M = 1.0  # beside an obstacle, on its wider side
OBSTACLE_SPACING_M = 3.0
KINDS = ("box", "pillar", "person", "panel", "shelf", "barrier")
HEADINGS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


class Leg(NamedTuple):
    """A straight stretch, from the middle of one corner to the middle of the next."""

    start: Array
    heading: int  # quarter turns to the left of x
    length: float
    width: float

    def point(self, along: float, left: float = 0.0) -> Array:
        ahead, across = HEADINGS[self.heading % 4], HEADINGS[(self.heading + 1) % 4]
        return np.asarray(self.start + along * ahead + left * across)

    def bounds(self, before: float, after: float) -> Array:
        """Lowest and highest corner (2, 2), with the leg made longer at each end."""
        half = self.width / 2
        return np.sort([self.point(-before, -half), self.point(self.length + after, half)], axis=0)


class Obstacle(NamedTuple):
    kind: str
    centre: Array
    half_size: Array  # along x and y


@dataclass(frozen=True, eq=False)
class Layout:
    legs: list[Leg]
    dead_ends: list[Leg]
    rooms: list[Array]  # the bounds of each leg and dead end
    obstacles: list[Obstacle]

    @property
    def goal(self) -> Array:
        return self.legs[-1].point(self.legs[-1].length - 1.5)

    def finished(self, position: Array) -> bool:
        """Whether a place is past every obstacle, at most 1 m short of the goal."""
        last = self.legs[-1]
        low, high = last.bounds(2.5 - last.length, 1.5)
        return bool(((low < position) & (position < high)).all())

    @property
    def length_m(self) -> float:
        return sum(leg.length for leg in self.legs)

    @cached_property
    def origin(self) -> Array:
        """The outer corner of cell (0, 0)."""
        return np.asarray(np.min(self.rooms, axis=(0, 1)) - 3 * CELL_M)

    @property
    def size_m(self) -> Array:
        return np.asarray(np.max(self.rooms, axis=(0, 1)) + 3 * CELL_M - self.origin)

    def _covered(self, rectangles: list[Array]) -> Array:
        grid = np.zeros((self.size_m / CELL_M).round().astype(int), bool)
        for rectangle in rectangles:
            (x0, y0), (x1, y1) = ((rectangle - self.origin) / CELL_M).round().astype(int)
            grid[x0 : max(x1, x0 + 1), y0 : max(y1, y0 + 1)] = True
        return grid

    @cached_property
    def floor(self) -> Array:
        """Which cells, indexed [x, y], lie between the walls."""
        return self._covered(self.rooms)

    @cached_property
    def free_m(self) -> Array:
        """Each cell's distance from the nearest wall or obstacle."""
        taken = [np.array([o.centre - o.half_size, o.centre + o.half_size]) for o in self.obstacles]
        cells = ndimage.distance_transform_edt(self.floor & ~self._covered(taken))
        return np.asarray(np.maximum(cells - 0.5, 0) * CELL_M)

    def cell(self, points: Array) -> tuple[Array, Array]:
        indices = np.floor((points - self.origin) / CELL_M).astype(int)
        indices = np.clip(indices, 0, np.array(self.floor.shape) - 1)
        return indices[..., 0], indices[..., 1]

    def walls(self) -> list[Leg]:
        """Each straight wall, of no width, with the corridor on its left."""
        found = []
        for axis, side in itertools.product((0, 1), (1, -1)):
            edges = np.diff(np.moveaxis(self.floor, axis, 0).astype(int), axis=0) == side
            steps = np.diff(edges.astype(int), axis=1)
            for (line, first), (_, last) in zip(
                np.argwhere(steps == 1), np.argwhere(steps == -1), strict=True
            ):
                rising = (side == 1) == (axis == 1)
                corner = np.roll([line + 1, (first if rising else last) + 1], axis)
                heading = (1 - axis) + (0 if rising else 2)
                found.append(
                    Leg(self.origin + corner * CELL_M, heading, (last - first) * CELL_M, 0)
                )
        return found


def _metres(rng: np.random.Generator, low: float, high: float) -> float:
    return round(rng.uniform(low, high) / CELL_M) * CELL_M


def _legs(rng: np.random.Generator) -> list[Leg]:
    """One of the legs is just long enough to make a U-turn round a partition."""
    widths = rng.choice(WIDTHS_M, LEGS)
    u_turn = rng.integers(1, LEGS - 1)
    turns = rng.choice([-1, 1], LEGS)
    turns[u_turn] = turns[u_turn - 1]
    legs, start, heading = [], np.zeros(2), 0
    for index, width in enumerate(widths):
        length = _metres(rng, 6, 11)
        if index == u_turn:
            length = (widths[index - 1] + widths[index + 1]) / 2 + _metres(rng, 0.4, 1.2)
        legs.append(Leg(start, heading, length, width))
        start, heading = legs[-1].point(length), (heading + turns[index]) % 4
    return legs


def _touch(one: Array, other: Array) -> bool:
    return bool(((one[0] < other[1] + 0.35) & (other[0] < one[1] + 0.35)).all())


def _dead_end(rng: np.random.Generator, legs: list[Leg]) -> tuple[Leg, set[int]]:
    """Straight on where the course turns, or off to one side; and the legs that it opens on."""
    index = int(rng.integers(LEGS - 1))
    leg, depth = legs[index], _metres(rng, 1.5, 4.0)
    if rng.random() < 0.5:
        length = legs[index + 1].width / 2 + depth
        return Leg(leg.point(leg.length), leg.heading, length, leg.width), {index, index + 1}
    start = leg.point(_metres(rng, 0.3 * leg.length, 0.7 * leg.length))
    heading = leg.heading + rng.choice([-1, 1])
    return Leg(start, heading, leg.width / 2 + depth, rng.choice(WIDTHS_M[:3])), {index}


def _obstacle(rng: np.random.Generator, leg: Leg, along: float) -> Obstacle:
    kind = str(rng.choice(KINDS))
    across = rng.uniform(0.2, 0.55) if kind == "pillar" else rng.uniform(0.5, 1.4)
    across = min(0.5 if kind == "person" else across, leg.width - MIN_GAP_M)
    deep = {"pillar": across, "person": 0.5, "panel": 0.1, "barrier": 0.1}.get(
        kind, rng.uniform(0.4, 0.9)
    )
    gap = rng.uniform(max(MIN_GAP_M, (leg.width - across) / 2), leg.width - across)
    left = rng.choice([-1, 1]) * (gap + across / 2 - leg.width / 2)
    return Obstacle(kind, leg.point(along, left), np.roll([deep, across], leg.heading) / 2)


def corridor_layout(seed: int) -> Layout:
    rng = np.random.default_rng([seed, 5])
    while True:
        legs = _legs(rng)
        ends = [1.5, *(leg.width / 2 for leg in legs), 1.5]
        rooms = [leg.bounds(ends[index], ends[index + 2]) for index, leg in enumerate(legs)]
        apart = ((i, j) for i, j in itertools.combinations(range(LEGS), 2) if j > i + 1)
        if not any(_touch(rooms[i], rooms[j]) for i, j in apart):
            break
    dead_ends: list[Leg] = []
    for _ in range(40):
        stub, opens_on = _dead_end(rng, legs)
        others = (room for index, room in enumerate(rooms) if index not in opens_on)
        if len(dead_ends) < 2 and not any(_touch(stub.bounds(0, 0), room) for room in others):
            dead_ends.append(stub)
            rooms.append(stub.bounds(0, 0))
    obstacles = []
    for index, leg in enumerate(legs):
        along = ends[index] + rng.uniform(1.2, 3.0)
        while along < leg.length - ends[index + 2] - (1.5 if index == LEGS - 1 else 1.0):
            obstacles.append(_obstacle(rng, leg, along))
            along += OBSTACLE_SPACING_M + rng.uniform(0, 2.0)
    return Layout(legs, dead_ends, rooms, obstacles)


def direction(yaw: float) -> Array:
    return np.array([math.cos(yaw), math.sin(yaw)])
