"""Whether the floor beneath a low down camera is bare, with no model and in grey.

Two pictures of a plane, from different places, differ by a homography. What stands on the floor,
or moves across it, is left over.
"""

import math
from collections import deque

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.locator import tracking

CORNERS, LEAST_CORNERS = 120, 25
KEEP_EVERY, KEPT = 3, 20  # frames
TRIED = 3  # earlier frames: lost video can only add to what is left over, so the best one counts
BASELINES = (0.55, 1.25)  # in radii: less shows too little height, more too little of the circle
SLACK = np.ones((3, 3), np.uint8)  # a pattern may be off by a pixel
UNLIKE = 25  # levels of local contrast
MAX_LEFT_OVER, LEAST_SEEN = 0.003, 0.9  # shares of the circle


class FloorWatch:
    def __init__(self) -> None:
        self._picture: Array | None = None
        self._earlier: deque[tuple[Array, Array]] = deque(maxlen=KEPT)  # with `newest_from_it`
        self._frames = 0

    def follow(self, image: Array) -> Array:
        """Takes in a frame. Returns how far the floor has slid since the last, in pixels."""
        last, self._picture = self._picture, tracking.local_contrast(tracking.grey(image))
        pairs = None if last is None else _pairs(last, self._picture)
        step = pairs and cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1.5)[0]
        if step is not None:
            for _, guess in self._earlier:
                guess[:2] = step @ guess
        if self._frames % KEEP_EVERY == 0:
            self._earlier.append((self._picture, np.eye(3)))
        self._frames += 1
        return np.zeros(2) if step is None else _slide(step, self._picture)

    def is_bare(self, radius_px: float) -> bool | None:
        """Of the circle in the middle of the newest frame. None without a view from beside it."""
        if (picture := self._picture) is None:
            return None
        beside = [view for view in self._earlier if _is_beside(view[1], picture, radius_px)]
        spread = beside[:: math.ceil(len(beside) / TRIED) or 1]
        shares = (_left_over(picture, *view, radius_px) for view in spread)
        least = min((share for share in shares if share is not None), default=None)
        return None if least is None else least <= MAX_LEFT_OVER


def _slide(newest_from_earlier: Array, picture: Array) -> Array:
    centre = np.array([[picture.shape[::-1]]]) / 2
    matrix = np.vstack([newest_from_earlier, (0, 0, 1)])[:3]
    return np.asarray(cv2.perspectiveTransform(centre, matrix) - centre).ravel()


def _is_beside(newest_from_earlier: Array, picture: Array, radius_px: float) -> bool:
    radii = math.hypot(*_slide(newest_from_earlier, picture)) / radius_px
    return BASELINES[0] < radii < BASELINES[1]


def _pairs(first: Array, second: Array) -> tuple[Array, Array] | None:
    """A jerk in tilt moves the picture further than corners can be tracked."""
    halves = (cv2.pyrDown(picture).astype(np.float32) - 128 for picture in (first, second))
    shift = 2 * np.array(cv2.phaseCorrelate(*halves)[0])
    pixels = tracking.corners(first, CORNERS)
    found, same = tracking.track(first, second, pixels, pixels + shift)
    return (pixels[same], found[same]) if same.sum() >= LEAST_CORNERS else None


def _left_over(picture: Array, earlier: Array, guess: Array, radius_px: float) -> float | None:
    """The share of the circle that no one plane explains."""
    size = picture.shape[::-1]
    pairs = _pairs(cv2.warpPerspective(earlier, guess, size, borderValue=(128,)), picture)
    if pairs is None:
        return None
    correction, agreeing = cv2.findHomography(*pairs, cv2.RANSAC, 1.0)
    if correction is None or agreeing.sum() < LEAST_CORNERS:
        return None
    plane = correction @ guess
    rows, columns = np.ogrid[: size[1], : size[0]]
    circle = np.hypot(columns - size[0] / 2, rows - size[1] / 2) < radius_px
    shown = cv2.warpPerspective(np.ones_like(earlier), plane, size)
    seen = circle & (cv2.erode(shown, SLACK, iterations=4) > 0)
    if seen.sum() < LEAST_SEEN * circle.sum() or not _is_beside(plane, picture, radius_px):
        return None
    before = cv2.warpPerspective(earlier, plane, size)
    unlike = np.maximum(_beyond(picture, before), _beyond(before, picture)) > UNLIKE
    return float(unlike[seen].mean())


def _beyond(picture: Array, other: Array) -> Array:
    """How far each pixel lies outside the range of the other's pixels near it."""
    lighter = cv2.subtract(picture, cv2.dilate(other, SLACK))
    return cv2.max(lighter, cv2.subtract(cv2.erode(other, SLACK), picture))
