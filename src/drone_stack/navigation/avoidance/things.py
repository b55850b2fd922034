"""New things in the lane, followed from frame to frame: the mask gives sides, parallax depth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.perception.obstacles.parallax import depth_of
from drone_stack.perception.obstacles.views import STRIP, Strip, View

LEVEL_ROWS = slice(STRIP.height // 4, 3 * STRIP.height // 4)
MIN_HEIGHT_PX, MIN_WIDTH_PX, JOINED_PX = 6, 3, 7  # of a patch of the mask; narrower gaps are closed
BELIEVED, MOST = 3, 8  # sightings; each frame that should show a thing and does not takes one
HALF_WIDTH = 1.2  # rows of the lane: the room that the drone needs to each side
# In ranges.
GUESS, GUESS_SIGMA = 0.7, 0.4  # of a depth, before there is parallax
FURTHEST, NEAREST = 1.3, 0.14  # nearer, a thing fills the view or leaves it, and is kept as it is
WANDER = 0.02  # of a thing's place in one frame: successive depths share their errors


@dataclass
class Thing:
    along: float
    variance: float
    right: float = 0.0  # the offsets of its sides
    left: float = 0.0
    sightings: int = 0
    hiding_rad: float = 0.0  # its width in the picture, if it may stand on the route


class Things:
    def __init__(self, lane: Lane, range_m: float) -> None:
        self._lane, self._range_m = lane, range_m
        self._things: list[Thing] = []

    def __bool__(self) -> bool:
        """Whether any has been seen often enough to be believed."""
        return any(thing.sightings >= BELIEVED for thing in self._things)

    @property
    def hiding_rad(self) -> float:
        """How wide the widest looks of those that hide the route; 0 if none does."""
        believed = (thing for thing in self._things if thing.sightings >= BELIEVED)
        return max((thing.hiding_rad for thing in believed), default=0.0)

    def cells(self, rows: slice) -> Array:
        """The lane's cells in these rows that hold something new."""
        lane = self._lane
        cells = np.zeros((rows.stop - rows.start, len(lane.offsets)), bool)
        for thing in (thing for thing in self._things if thing.sightings >= BELIEVED):
            nearest = thing.along - min(math.sqrt(thing.variance), 2 * WANDER * self._range_m)
            first, last = (round(at / lane.row_m) - rows.start for at in (nearest, thing.along))
            sides = slice(lane.column_of(thing.right), lane.column_of(thing.left) + 1)
            cells[max(first, 0) : max(last + 1, 0), sides] = True
        return cells

    def update(self, strip: Strip, mask: Array, earlier: Sequence[View], along: float) -> None:
        """`mask` is 1 where the strip shows something new."""
        patches = _patches(mask)
        kept = [thing for thing in self._things if thing.along > along - self._range_m]
        for thing in sorted(kept, key=lambda thing: thing.along):
            thing.hiding_rad = 0.0
            sides = np.array(
                [self._lane.point(thing.along, at) for at in (thing.left, thing.right)]
            )
            local = strip.local(sides)
            if local[:, 2].min() < 0.02 * self._range_m:
                continue
            first, last = STRIP.project(local)[:, 0] + (-JOINED_PX, JOINED_PX)
            own = [patch for patch in patches if patch.start <= last and patch.stop >= first]
            patches = [patch for patch in patches if patch not in own]
            if own and thing.sightings >= BELIEVED and local[:, 2].min() < NEAREST * self._range_m:
                thing.hiding_rad = self._hiding_rad(
                    strip, slice(own[0].start, own[-1].stop), 0, along
                )
                continue
            if own:
                self._measure(thing, strip, mask, slice(own[0].start, own[-1].stop), earlier, along)
            elif strip.sees(sides.mean(axis=0, keepdims=True)).all() or thing.sightings < BELIEVED:
                thing.sightings -= 1
        for patch in patches:
            kept.append(Thing(along + GUESS * self._range_m, (GUESS_SIGMA * self._range_m) ** 2))
            self._measure(kept[-1], strip, mask, patch, earlier, along)
        self._things = [thing for thing in kept if thing.sightings > 0]

    def _measure(
        self,
        thing: Thing,
        strip: Strip,
        mask: Array,
        columns: slice,
        earlier: Sequence[View],
        along: float,
    ) -> None:
        own = np.zeros_like(mask)
        own[:, columns] = mask[:, columns]
        depth_m = max(thing.along - along, NEAREST * self._range_m)
        if measured := depth_of(strip, own, earlier, depth_m, self._range_m):
            noise = ((measured[0] + depth_m) / 2 * measured[1]) ** 2
            noise += max(measured[0] - 2 * depth_m, 0) ** 2  # slow to believe that it is far away
            gain = thing.variance / (thing.variance + noise)
            depth_m += gain * (measured[0] - depth_m)
            thing.along = along + depth_m
            thing.variance = (1 - gain) * thing.variance + (WANDER * self._range_m) ** 2
        nearest_m = depth_m - 2 * math.sqrt(thing.variance)
        thing.hiding_rad = self._hiding_rad(strip, columns, nearest_m, along)
        pixels = np.argwhere(own)[:, ::-1]
        offsets = self._lane.across(strip.points(pixels, depth_m), thing.along)
        if depth_m > FURTHEST * self._range_m or not len(offsets):
            thing.sightings -= 1
            return
        right, left = float(offsets.min()), float(offsets.max())
        if thing.sightings > 0:  # a side that is out of view stays where it was
            beyond = np.array([[columns.stop + 3, STRIP.cy], [columns.start - 4, STRIP.cy]])
            right_seen, left_seen = strip.sees(strip.points(beyond, depth_m))
            right = (right + thing.right) / 2 if right_seen else min(right, thing.right)
            left = (left + thing.left) / 2 if left_seen else max(left, thing.left)
        thing.right, thing.left, thing.sightings = right, left, min(thing.sightings + 1, MOST)

    def _hiding_rad(self, strip: Strip, columns: slice, nearest_m: float, along: float) -> float:
        """Its width in the picture, if it covers a part of the route that it may stand on."""
        x, _, depths = strip.local(self._lane.line_ahead(along)).T
        width_m = HALF_WIDTH * self._lane.row_m
        left, right = (np.array([columns.start, columns.stop]) - STRIP.cx) / STRIP.fx
        covered = (x + width_m >= left * depths) & (x - width_m <= right * depths) & (depths > 0)
        return float((covered & (depths + 2 * width_m >= nearest_m)).any() * (right - left))


def _patches(mask: Array) -> list[slice]:
    """Runs of the columns that hold something at about the height of flight, from the left."""
    taken = (mask[LEVEL_ROWS].sum(axis=0, keepdims=True) >= MIN_HEIGHT_PX).astype(np.uint8)
    taken = cv2.morphologyEx(taken, cv2.MORPH_CLOSE, np.ones((1, JOINED_PX), np.uint8))[0]
    ends = np.flatnonzero(np.diff(taken, prepend=0, append=0)).reshape(-1, 2).tolist()
    return [slice(start, stop) for start, stop in ends if stop - start >= MIN_WIDTH_PX]
