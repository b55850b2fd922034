"""Following corners from one picture into another, whatever the light."""

from functools import partial

import cv2
import numpy as np

from drone_stack.core.geometry import Array

WINDOW = (13, 13)  # pixels
QUICK_WINDOW = (16, 13)  # larger but quicker: OpenCV takes 8 pixels of a row at once
PYRAMID_LEVELS = 2
CONTRAST_WINDOW = (15, 15)
CONTRAST_FLOOR = 6.0  # grey levels: flat areas stay flat instead of becoming noise
MIN_CORRELATION = 0.68
_SPECK = np.ones((3, 3), np.uint8)
_SMOOTH = np.array([0.25, 0.5, 0.25], np.float32)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.05)
# Asking for eigenvalues spares OpenCV a pass for the residuals. Neither is used.
_FLAGS = cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS
_PATCH = (np.mgrid[-3:4, -3:4].reshape(2, -1, 1) * 1.6).astype(np.float32)
_PATCH_MEAN = np.full(_PATCH.shape[1], 1 / _PATCH.shape[1], np.float32)


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def local_contrast(grey_image: Array) -> Array:
    """Each pixel against its surroundings, as uint8: nearly the same in sun, shade and fog."""
    without_specks = cv2.morphologyEx(grey_image, cv2.MORPH_OPEN, _SPECK)  # drops and flakes
    detail: Array = cv2.sepFilter2D(without_specks, cv2.CV_32F, _SMOOTH, _SMOOTH)
    around: Array = cv2.blur(detail, CONTRAST_WINDOW)
    detail -= around
    spread: Array = cv2.blur(np.abs(detail, out=around), CONTRAST_WINDOW)
    spread += CONTRAST_FLOOR
    detail /= spread
    return cv2.addWeighted(detail, 48, detail, 0, 128, dtype=cv2.CV_8U)


def corners(grey_image: Array, count: int) -> Array:
    """Pixels (n, 2) that are worth tracking, strongest first."""
    mask = np.zeros_like(grey_image)
    mask[4:-4, 4:-4] = 1
    found = cv2.goodFeaturesToTrack(grey_image, count, 0.002, 7, mask=mask, blockSize=5)
    return np.empty((0, 2)) if found is None else found.reshape(-1, 2).astype(float)


def track(
    first: Array, second: Array, pixels: Array, expected: Array, window: tuple[int, int] = WINDOW
) -> tuple[Array, Array]:
    """Where `pixels` of `first` are in `second`, and which of them really look the same there."""
    if len(pixels) == 0:
        return expected, np.zeros(0, bool)
    start = np.ascontiguousarray(pixels, np.float32)
    found, ok, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        start,
        np.array(expected, np.float32, order="C"),
        winSize=window,
        maxLevel=PYRAMID_LEVELS,
        criteria=_STOP,
        flags=_FLAGS,
    )
    correlation = _correlations(_patches(first, start), _patches(second, found))
    same = ok.ravel().astype(bool) & (correlation > MIN_CORRELATION)
    for along, side, span in zip(found.T, second.shape[::-1], window, strict=True):
        same &= np.abs(along - (side - 1) / 2) < (side + span) / 2  # its window is in the picture
    return found.astype(float), same


def _patches(image: Array, centres: Array) -> Array:
    """One column for each centre, with zero mean."""
    xs, ys = np.ascontiguousarray(centres.T)[:, None] + _PATCH
    samples = cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    columns = samples.astype(np.float32)
    columns -= _PATCH_MEAN @ columns
    return columns


def _correlations(first: Array, second: Array) -> Array:
    dots = partial(np.einsum, "ij,ij->j")
    lengths = np.sqrt(dots(first, first) * dots(second, second))
    return np.asarray(dots(first, second) / (lengths + 1e-3))
