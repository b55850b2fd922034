"""New things in the lane, followed from frame to frame: the mask gives sides, parallax depth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.perception.obstacles.parallax import Depth, depth_of
from drone_stack.perception.obstacles.views import STRIP, Strip, View

LEVEL_ROWS = slice(STRIP.height // 4, 3 * STRIP.height // 4)
MIN_HEIGHT_PX, MIN_WIDTH_PX, JOINED_PX = 6, 3, 7  # of a patch of the mask; narrower gaps are closed
BELIEVED, WELL_SEEN, MOST = 3, 6, 8  # sightings; a frame that should show it and does not takes one
HALF_WIDTH = 1.2  # rows of the lane: the room that the drone needs to each side
# In ranges.
GUESS, GUESS_SIGMA = 0.7, 0.4  # of a depth, before there is parallax
FURTHEST, NEAREST = 1.3, 0.14  # nearer, a thing fills the view or leaves it, and is kept as it is
COMMITTED = 0.4  # once a thing has seemed so near, that place is kept clear, however it recedes
WANDER = 0.02  # of a thing's place in one frame: successive depths share their errors
# Factors.
SURPRISE = 0.5  # of the leap to a depth that rules the present one out, which is then in doubt
GATE_DOUBT = 0.6  # added to the doubt of a depth that is also a gate's: one in front lends its own
RECEDING = 1.5  # a depth can move a thing back only to so many times the nearest that it allows
BEHIND, BEHIND_SIGMAS = 2.0, 3.0  # a depth so many times a thing's, and so far off, is another's


@dataclass
class Thing:
    along: float
    variance: float
    right: float = 0.0  # the offsets of its sides
    left: float = 0.0
    sightings: int = 0
    front: float = math.inf  # the least `along` that it may have had, while near
    hiding_rad: float = 0.0  # its width in the picture, if it may stand on the route

    def place(self, along: float, depth_m: float, measured: Depth, wander_m: float) -> bool:
        """False, with nothing changed, if that is the depth of something behind this thing.

        Successive depths of a plain thing are all vague and all too great. Believed, they would
        keep it ever ahead of the drone, until the two met.
        """
        likeliest_m = min(measured.likeliest_m, max(depth_m, RECEDING * measured.nearest_m))
        furthest_m = max(BEHIND * depth_m, depth_m + BEHIND_SIGMAS * math.sqrt(self.variance))
        if likeliest_m > furthest_m:
            return False
        if RECEDING * measured.furthest_m < depth_m:  # earlier depths were of something behind
            self.variance = max(self.variance, (SURPRISE * (depth_m - likeliest_m)) ** 2)
        noise = ((measured.likeliest_m + depth_m) / 2 * measured.doubt) ** 2
        gain = self.variance / (self.variance + noise)
        self.along = along + depth_m + gain * (likeliest_m - depth_m)
        self.variance = (1 - gain) * self.variance + wander_m**2
        return True


class Things:
    def __init__(self, lane: Lane, range_m: float) -> None:
        self._lane, self._range_m = lane, range_m
        self._things: list[Thing] = []
        self.passing = False  # the drone means to go round things, and does not wait for them to go
        self.astray = False  # it is on a detour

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
            ends = (self._front_of(thing), self._back_of(thing))
            first, last = (round(at / lane.row_m) - rows.start for at in ends)
            sides = slice(lane.column_of(thing.right), lane.column_of(thing.left) + 1)
            cells[max(first, 0) : max(last + 1, 0), sides] = True
        return cells

    def update(self, strip: Strip, mask: Array, earlier: Sequence[View], along: float) -> None:
        """`mask` is 1 where the strip shows something new."""
        patches = _patches(mask)
        # Out of view a thing is kept, but a drone that waits would wait for a glimpse for ever.
        lasting = BELIEVED if self.passing else WELL_SEEN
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
            if own:
                columns = slice(own[0].start, own[-1].stop)
                if thing.sightings >= BELIEVED and local[:, 2].min() < NEAREST * self._range_m:
                    thing.hiding_rad = self._hiding_rad(strip, columns, 0, along)
                elif not self._measure(thing, strip, mask, columns, earlier, along):
                    continue  # it stays where it is, and what is behind it is followed too
                patches = [patch for patch in patches if patch not in own]
            elif thing.sightings < lasting or strip.sees(sides.mean(axis=0, keepdims=True)).all():
                self._fade(thing)
        for patch in patches:
            kept.append(Thing(along + GUESS * self._range_m, (GUESS_SIGMA * self._range_m) ** 2))
            self._measure(kept[-1], strip, mask, patch, earlier, along)
        self._things = [thing for thing in kept if thing.sightings > 0]

    def _held(self, thing: Thing) -> bool:
        """The mask may miss what is very near, so that is kept whole until the drone is past."""
        return thing.front < math.inf and self.passing

    def _fade(self, thing: Thing) -> None:
        """From beside the route the mask misses much, so what was seen well is not forgotten."""
        unfair = self.astray and self.passing and thing.sightings >= WELL_SEEN
        thing.sightings -= not (unfair or self._held(thing))

    def _front_of(self, thing: Thing) -> float:
        return min(thing.along - self._doubt_m(thing), thing.front)

    def _back_of(self, thing: Thing) -> float:
        """What is wide is deep too, and the camera sees only its front."""
        return thing.along + self._doubt_m(thing) + (thing.left - thing.right) / 2

    def _doubt_m(self, thing: Thing) -> float:
        return min(math.sqrt(thing.variance), 2 * WANDER * self._range_m)

    def _measure(
        self,
        thing: Thing,
        strip: Strip,
        mask: Array,
        columns: slice,
        earlier: Sequence[View],
        along: float,
    ) -> bool:
        """False if these columns show something behind it."""
        own = np.zeros_like(mask)
        own[:, columns] = mask[:, columns]
        depth_m = max(thing.along - along, NEAREST * self._range_m)
        measured = depth_of(strip, own, earlier, depth_m, self._range_m)
        if measured and self._lane.narrow_at(along + measured.likeliest_m):
            measured = measured._replace(doubt=measured.doubt + GATE_DOUBT)
        same = not measured or thing.place(along, depth_m, measured, WANDER * self._range_m)
        if measured and same:
            depth_m = thing.along - along
        if thing.sightings == MOST and depth_m < COMMITTED * self._range_m:
            thing.front = self._front_of(thing)
        nearest_m = depth_m - 2 * math.sqrt(thing.variance)
        thing.hiding_rad = self._hiding_rad(strip, columns, nearest_m, along)
        if same:
            self._outline(thing, strip, own, columns, depth_m)
        return same

    def _outline(
        self, thing: Thing, strip: Strip, own: Array, columns: slice, depth_m: float
    ) -> None:
        """Set its sides, and count the sighting, if it is in range and at the height of flight."""
        pixels = np.argwhere(own)[:, ::-1]
        offsets = self._lane.across(strip.points(pixels, depth_m), thing.along)
        if depth_m > FURTHEST * self._range_m or not len(offsets):
            thing.sightings -= not self._held(thing)
            return
        right, left = float(offsets.min()), float(offsets.max())
        if thing.sightings > 0:  # a side that is out of view stays where it was
            beyond = np.array([[columns.stop + 3, STRIP.cy], [columns.start - 4, STRIP.cy]])
            right_seen, left_seen = strip.sees(strip.points(beyond, depth_m))
            right = (right + thing.right) / 2 if right_seen else min(right, thing.right)
            left = (left + thing.left) / 2 if left_seen else max(left, thing.left)
        if self._held(thing):
            right, left = min(right, thing.right), max(left, thing.left)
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
