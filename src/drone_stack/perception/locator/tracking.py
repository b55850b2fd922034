"""Following corners from one picture into another, whatever the light."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array

WINDOW = 13  # pixels
PYRAMID_LEVELS = 2
CONTRAST_WINDOW = (15, 15)
CONTRAST_FLOOR = 6.0  # grey levels: flat areas stay flat instead of becoming noise
MIN_CORRELATION = 0.68
_SPECK = np.ones((3, 3), np.uint8)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.05)
_PATCH = (np.mgrid[-3:4, -3:4].reshape(2, 1, -1) * 1.6).astype(np.float32)


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def local_contrast(grey_image: Array) -> Array:
    """Each pixel against its surroundings, as uint8: nearly the same in sun, shade and fog."""
    without_specks = cv2.morphologyEx(grey_image, cv2.MORPH_OPEN, _SPECK)  # drops and flakes
    smooth = cv2.GaussianBlur(without_specks.astype(np.float32), (3, 3), 0)
    detail = smooth - cv2.blur(smooth, CONTRAST_WINDOW)
    detail /= cv2.blur(np.abs(detail), CONTRAST_WINDOW) + CONTRAST_FLOOR
    return cv2.addWeighted(detail, 48, detail, 0, 128, dtype=cv2.CV_8U)


def corners(grey_image: Array, count: int) -> Array:
    """Pixels (n, 2) that are worth tracking, strongest first."""
    mask = np.zeros_like(grey_image)
    mask[4:-4, 4:-4] = 1
    found = cv2.goodFeaturesToTrack(grey_image, count, 0.002, 7, mask=mask, blockSize=5)
    return np.empty((0, 2)) if found is None else found.reshape(-1, 2).astype(float)


def track(first: Array, second: Array, pixels: Array, expected: Array) -> tuple[Array, Array]:
    """Where `pixels` of `first` are in `second`, and which of them really look the same there."""
    if len(pixels) == 0:
        return expected, np.zeros(0, bool)
    start = np.ascontiguousarray(pixels, np.float32)
    found, ok, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        start,
        np.array(expected, np.float32, order="C"),
        winSize=(WINDOW, WINDOW),
        maxLevel=PYRAMID_LEVELS,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    correlation = (_patches(first, start) * _patches(second, found)).sum(axis=1)
    return found.astype(float), ok.ravel().astype(bool) & (correlation > MIN_CORRELATION)


def _patches(image: Array, centres: Array) -> Array:
    """One row for each centre, with zero mean and unit length."""
    xs, ys = centres[:, :1] + _PATCH[0], centres[:, 1:] + _PATCH[1]
    samples = cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rows = samples - samples.mean(axis=1, keepdims=True, dtype=np.float32)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3))
