"""Telling a frame that shows nothing."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array

BLANK_SPREAD = 0.5  # grey levels


def shows_nothing(image: Array, least_spread: float = BLANK_SPREAD) -> bool:
    """Whether a frame is blank, as from a covered or blinded lens or a bare wall close up."""
    return bool(cv2.meanStdDev(np.ascontiguousarray(image[::4, ::4]))[1].max() < least_spread)
