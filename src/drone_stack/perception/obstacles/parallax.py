"""Depth by plane sweeps: at which distance do earlier frames line up with this one?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.obstacles.views import Strip, View

SIDEWAYS = 3.0  # a step to the side gives as much parallax as one so many times longer ahead
MAX_DIFFERENCE = 24  # grey levels: a snowflake counts for no more than any other mismatch

# For one thing. Depths are in ranges, and baselines in the depth at which it is expected.
THING_DEPTHS, THING_BASELINES = np.geomspace(0.08, 2.0, 28), (0.15, 0.3, 0.55)
THING_PIXELS = 200
SLIPS_PX = np.array([(x, y) for x in (-1.5, 0, 1.5) for y in (-1, 0, 1)], np.float32)  # of poses
AS_GOOD = 1.12  # a cost within this factor of the best does not rule its depth out
MIN_SPREAD = 0.1

# For all that is in view. Both are in ranges, and planes beyond 1 are rivals only.
SCENE_DEPTHS, SCENE_BASELINES = np.array([1e4, 3, *np.geomspace(1.9, 0.2, 14)]), (0.08, 0.16, 0.28)
WINDOW, STRIDE = (5, 15), 2  # pixels: tall, as most things stand upright
MIN_EDGE = 7  # grey levels across three pixels
RIVAL_RATIO = 1.6  # planes so much nearer or further must match clearly worse:
MIN_LEAD, MAX_SHARE = 1.5, 0.72  # by these grey levels, and by this share


class Depth(NamedTuple):
    likeliest_m: float
    doubt: float  # as a share of that
    nearest_m: float  # that the pictures allow

    @property
    def furthest_m(self) -> float:
        return self.nearest_m * math.exp(2 * (self.doubt - MIN_SPREAD))


def depth_of(
    strip: Strip, mask: Array, earlier: Sequence[View], expected_m: float, range_m: float
) -> Depth | None:
    """The depth of the one still thing under `mask`.

    None if the drone has not moved enough since the `earlier` views, which are newest first.
    """
    others = _partners(strip, earlier, expected_m * np.array(THING_BASELINES))
    edges = _edges(strip.image) * _in_frame(strip, (5, 5)) * cv2.dilate(mask, np.ones((3, 3)))
    strongest = np.argsort(edges, axis=None)[::-1][: min(np.count_nonzero(edges), 2 * THING_PIXELS)]
    if not others or len(strongest) < 10:
        return None
    rows, columns = np.unravel_index(strongest[::2], mask.shape)
    pixels, colours = np.array([columns, rows, np.ones(len(rows))]), strip.image[rows, columns]
    # A plain thing shows its depth only at its outline, where a pixel's slip is a large mismatch.
    most = np.maximum(edges[rows, columns], MAX_DIFFERENCE)
    depths, costs = THING_DEPTHS * range_m, np.zeros(len(THING_DEPTHS))
    for other in others:
        there = np.array([strip.homography(other, depth) for depth in depths]) @ pixels
        there = (there[:, :2] / np.maximum(there[:, 2:], 1e-3)).transpose(0, 2, 1)
        slipped = (there[:, None] + SLIPS_PX[:, None]).reshape(-1, len(rows), 2).astype(np.float32)
        found = cv2.remap(other.image, slipped[..., 0], slipped[..., 1], cv2.INTER_LINEAR)
        mismatch = _mismatch(found, np.tile(colours, (len(found), 1, 1)), most) / most
        costs += mismatch.mean(axis=1).reshape(len(depths), -1).min(axis=1)
    plausible = depths[costs <= AS_GOOD * costs.min()]
    spread = math.log(plausible[-1] / plausible[0]) / 2
    # Too near a plane still lands on a plain thing, so the plausible ones lean that way.
    return Depth(plausible[-1] * math.exp(-0.7 * spread), spread + MIN_SPREAD, plausible[0])


def surfaces(strip: Strip, earlier: Sequence[View], range_m: float) -> Array:
    """Points (n, 3) in `map` on the edges and textures that are surely within range."""
    others = _partners(strip, earlier, range_m * np.array(SCENE_BASELINES))
    if not others:
        return np.empty((0, 3))
    usable = (_edges(strip.image) > MIN_EDGE) & _in_frame(strip, WINDOW)
    rows, columns = STRIDE * np.array(np.nonzero(usable[::STRIDE, ::STRIDE]))

    def cost(depth_m: float) -> Array:
        total = np.sum([_mismatch(strip.image, strip.seen_by(o, depth_m)) for o in others], axis=0)
        return np.asarray(cv2.blur(total / len(others), WINDOW)[rows, columns])

    costs = np.array([cost(depth * range_m) for depth in SCENE_DEPTHS])
    best, depths = costs.min(axis=0), SCENE_DEPTHS[costs.argmin(axis=0)]
    rivals = np.abs(np.log(SCENE_DEPTHS[:, None] / depths)) > math.log(RIVAL_RATIO)
    rival = np.where(rivals, costs, np.inf).min(axis=0)
    sure = (depths <= 1) & (best < rival - MIN_LEAD) & (best < MAX_SHARE * rival)
    return strip.points(np.column_stack([columns, rows])[sure], range_m * depths[sure])


def _partners(strip: Strip, earlier: Sequence[View], wanted_m: Array) -> list[View]:
    """For each baseline, the newest view that is so far away, or else the furthest."""
    steps = strip.local(np.array([other.position for other in earlier]).reshape(-1, 3))
    baselines = np.linalg.norm(steps * (SIDEWAYS, SIDEWAYS, 1), axis=1)
    if not (baselines >= wanted_m[0]).any():
        return []
    chosen = {int((baselines >= min(wanted, baselines.max())).argmax()) for wanted in wanted_m}
    return [earlier[index] for index in sorted(chosen)]


def _mismatch(first: Array, second: Array, most: Array | int = MAX_DIFFERENCE) -> Array:
    return np.asarray(np.minimum(_mean_of_colours(cv2.absdiff(first, second)), most))


def _edges(image: Array) -> Array:
    return _mean_of_colours(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))


def _in_frame(strip: Strip, window: tuple[int, int]) -> Array:
    return cv2.erode(_mean_of_colours(strip.image), np.ones(window[::-1], np.uint8)) > 0


def _mean_of_colours(image: Array) -> Array:
    return cv2.transform(image, np.full((1, 3), 1 / 3))
