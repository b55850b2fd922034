"""Frames on which no network should be believed."""

import cv2

from drone_stack.core.camera import resize
from drone_stack.core.geometry import Array

SIZE = (256, 192)  # the thresholds, in grey levels, hold at this size
DARK = 12
MIN_CONTRAST = 1.5
MIN_STRUCTURE = 0.36  # share of the contrast that survives averaging 4 x 4; for noise, a quarter
MIN_EDGE = 30
MIN_SHARPNESS = 0.5  # of the sharpest edge, against the same at a quarter of the size


def frame_fault(image: Array) -> str | None:
    """Why an RGB frame is useless, or None if it is usable."""
    fine = resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), *SIZE)
    coarse = resize(fine, SIZE[0] // 4, SIZE[1] // 4)
    brightness, contrast = (value.item() for value in cv2.meanStdDev(coarse))
    if brightness < DARK:
        return "the frame is too dark"
    if contrast < MIN_CONTRAST:
        return "the frame is blank"
    if contrast < MIN_STRUCTURE * cv2.meanStdDev(fine)[1].item():
        return "the frame is noise"
    sharpest = _sharpest_edge(fine)
    if sharpest < max(MIN_EDGE, MIN_SHARPNESS * _sharpest_edge(coarse)):
        return "the frame is blurred"
    if image[::8, ::8, 0].tobytes() == image[::8, ::8, 1].tobytes():
        return "the frame is grey, and without colour trees look like paving"
    return None


def _sharpest_edge(grey: Array) -> float:
    return cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_INF)
