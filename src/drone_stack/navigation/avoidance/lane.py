"""A grid that runs along the route at the height of flight, and what the route remembers in it."""

import math

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.guidance.path import path_of
from drone_stack.perception.locator.route import Route
from drone_stack.perception.obstacles.parallax import surfaces
from drone_stack.perception.obstacles.views import Strip, View

# Lengths are in margins, so that the same grid serves a room and a valley.
ROW, COLUMN = 0.5, 0.25  # a cell's size along the route, and across it
BAND = 0.7  # what is further above or below the line is flown past
AIM = 0.5  # of the range: the point of the route that a strip is centred on
MIN_POINTS, MIN_KEYFRAMES = 2, 2  # for a cell to count as taken in the teaching flight
FLOWN_THROUGH = 1  # columns either side of the line, which that flight proved clear
EXPLAINED_BEYOND = 0.6  # nearer to the line, what looks new is in the way, whatever stood there
NARROW = 1.3  # to each side of the line
TOO_NEAR_ROWS = 3
EARLIER_KEYFRAMES = 5
KEYFRAMES_PER_TICK = 3


def grown(cells: Array, before: int, after: int, aside: int) -> Array:
    """`cells`, with so many rows before and after each, and columns to its sides."""
    kernel = np.ones((before + after + 1, 2 * aside + 1), np.uint8)
    return cv2.dilate(cells.astype(np.uint8), kernel, anchor=(aside, after)).astype(bool)


class Lane:
    """Rows go along the route, and columns from its right to its left, at `offsets`."""

    def __init__(self, route: Route, settings: AvoidanceSettings) -> None:
        self._route, self._settings = route, settings
        self.path, keyframes_along = path_of(route)
        self._places_along = keyframes_along[: len(route.places)]
        self.row_m, self.column_m = ROW * settings.margin_m, COLUMN * settings.margin_m
        half = math.ceil((settings.detour_m + 2 * settings.margin_m) / self.column_m)
        self.offsets = self.column_m * np.arange(-half, half + 1)
        self.beside_the_line = np.abs(np.arange(-half, half + 1)) > FLOWN_THROUGH
        along = np.arange(0, self.path.length + self.row_m, self.row_m)
        self.rows = len(along)
        self._centres = np.array([self.path.point(each) for each in along])
        x, y, _ = np.gradient(self._centres, axis=0).T
        self._left = np.column_stack([-y, x, 0 * x]) / (np.hypot(x, y)[:, None] + 1e-9)
        self.looked_at = np.zeros((self.rows, len(self.offsets)), bool)
        self._taught = np.zeros(self.looked_at.shape, np.uint8)
        self._recalled: set[int] = set()

    def row_of(self, along: float) -> int:
        return min(max(round(along / self.row_m), 0), self.rows - 1)

    def column_of(self, offset: float) -> int:
        return int(np.abs(self.offsets - offset).argmin())

    def ahead(self, along: float, behind_rows: int = 0) -> slice:
        first = max(self.row_of(along) - behind_rows, 0)
        return slice(first, self.row_of(along + self._settings.range_m) + 1)

    def point(self, along: float, offset: float) -> Array:
        return np.asarray(self.path.point(along) + offset * self._left[self.row_of(along)])

    def offset_of(self, position: Array, along: float) -> float:
        return float((position - self.path.point(along)) @ self._left[self.row_of(along)])

    def strip_of(self, view: View, along: float) -> Strip:
        offset = self.offset_of(view.position, along)
        return Strip.towards(view, self.point(along + AIM * self._settings.range_m, offset))

    def keyframe_at(self, along: float, rank: int = 0) -> View:
        """The nearest keyframe, or with `rank` 1 the next nearest."""
        nearest = np.abs(self._places_along - along).argpartition(rank)[rank]
        return View.of_keyframe(self._route, int(nearest))

    def mark_looked_at(self, strip: Strip, along: float) -> None:
        """A cell counts if it is in view, or what would stand under it is."""
        rows = self.ahead(along)
        cells = self._centres[rows, None] + self.offsets[:, None] * self._left[rows, None]
        cells[..., 2] -= BAND * self._settings.margin_m
        self.looked_at[rows] |= strip.sees(cells.reshape(-1, 3)).reshape(cells.shape[:2])

    def line_ahead(self, along: float) -> Array:
        """The route's own points (n, 3) within range, but for those too near to be in a frame."""
        rows = self.ahead(along)
        return np.asarray(self._centres[min(rows.start + TOO_NEAR_ROWS, rows.stop - 1) : rows.stop])

    def in_view_m(self, strip: Strip, along: float) -> float:
        """How much of the route lies in the strip, before a bend takes it out at a side."""
        position, line = strip.view.position, self.line_ahead(along)
        relative = line - self.path.point(along)  # as if from the line, which a detour leaves
        relative[:, 2] = np.hypot(*relative[:, :2].T) * strip.map_from_strip[2, 2]
        hidden = np.flatnonzero(~strip.sees(position + relative))
        if not len(hidden) or len(line) == 1:
            return self._settings.range_m
        return float(hidden[0] + TOO_NEAR_ROWS) * self.row_m

    def across(self, points: Array, along: float) -> Array:
        """The offsets of those of `points`, all so far along, that are at the height of flight."""
        relative = points - self.path.point(along)
        level = np.abs(relative[:, 2]) < BAND * self._settings.margin_m
        return np.asarray(relative[level] @ self._left[self.row_of(along)])

    def remembered(self, rows: slice) -> Array:
        """The cells that held something in the teaching flight, as far as they are recalled."""
        return np.asarray((self._taught[rows] >= MIN_KEYFRAMES) & self.beside_the_line)

    def narrow_at(self, along: float) -> bool:
        """Whether something stood close beside the line there, as a gate's post does."""
        rows = slice(max(self.row_of(along) - 1, 0), self.row_of(along) + 2)
        close = np.abs(self.offsets) <= NARROW * self._settings.margin_m
        return bool(self.remembered(rows)[:, close].any())

    def explained(self, rows: slice) -> Array:
        """Cells where what looks new is taken for a remembered post, seen from a new side."""
        clear_of_line = np.abs(self.offsets) > EXPLAINED_BEYOND * self._settings.margin_m
        return np.asarray(grown(self.remembered(rows), 2, 2, 1) & clear_of_line)

    def recall(self, along: float) -> bool:
        """Measure a few more of the keyframes that saw this stretch. False if none was left."""
        range_m = self._settings.range_m
        near = np.flatnonzero(np.abs(self._places_along - along) < 0.8 * range_m)
        due = [index for index in near.tolist() if index not in self._recalled]
        for index in due[:KEYFRAMES_PER_TICK]:
            self._recalled.add(index)
            indices = range(index, max(index - EARLIER_KEYFRAMES, 0) - 1, -1)
            view, *earlier = (View.of_keyframe(self._route, each) for each in indices)
            at = float(self._places_along[index])
            points = surfaces(self.strip_of(view, at), earlier, range_m)
            self._taught[self.ahead(at)] += self._taken(points, self.ahead(at))
        return bool(due)

    def _taken(self, points: Array, rows: slice) -> Array:
        centres = self._centres[rows]
        row = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        relative = points - centres[row]
        left = (relative * self._left[rows][row]).sum(axis=1)
        column = np.rint((left - self.offsets[0]) / self.column_m).astype(int)
        inside = (relative[:, :2] ** 2).sum(axis=1) - left**2 < self.row_m**2
        inside &= np.abs(relative[:, 2]) < BAND * self._settings.margin_m
        inside &= (column >= 0) & (column < len(self.offsets))
        counts = np.zeros((len(centres), len(self.offsets)))
        np.add.at(counts, (row[inside], column[inside]), 1)
        return grown(counts >= MIN_POINTS, 1, 1, 0)  # depth is coarser than bearing
