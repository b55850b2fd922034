"""Frames on which no network should be believed."""

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.geometry import Array

SIZE = (256, 192)  # the thresholds, in grey levels, hold at this size
DARK = 12
MIN_CONTRAST = 1.5
MIN_STRUCTURE = 0.36  # share of the contrast that survives averaging 4 x 4; for noise, a quarter
MIN_EDGE = 30
MIN_SHARPNESS = 0.5  # of the sharpest edge, against the same at a quarter of the size
SKY_LIGHT, SKY_BLUE = 110, 40  # the least blue in a sky; how far blue leads red where it is clear


def frame_fault(image: Array) -> str | None:
    """Why a model's input, RGB or one grey channel, is useless; None if it is usable."""
    needs_colour = image.shape[2] == 3
    fine = resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if needs_colour else image[..., 0], *SIZE)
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
    if needs_colour and image[::8, ::8, 0].tobytes() == image[::8, ::8, 1].tobytes():
        return "the frame is grey, and this model needs colour: train one with --grey"
    if needs_colour and _is_blue_sky(image[::8, ::8]):
        return "the frame shows sky"
    return None


def _is_blue_sky(image: Array) -> bool:
    """Light and bluish all over, and deep blue in places. Overcast is left to the network."""
    if image[..., 2].min() < SKY_LIGHT:
        return False
    blueness = image[..., 2].astype(np.int16) - image[..., 0]
    return bool((blueness > 0).mean() > 0.97 and (blueness > SKY_BLUE).mean() > 0.05)


def _sharpest_edge(grey: Array) -> float:
    return cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_INF)
