"""Telling a frame that shows nothing."""

import cv2

from drone_stack.core.geometry import Array

BLANK_SPREAD = 0.5  # grey levels


def shows_nothing(image: Array, least_spread: float = BLANK_SPREAD) -> bool:
    """Whether a frame is blank, as from a covered or blinded lens or a bare wall close up."""
    sample = cv2.resize(image, image[::4, ::4].shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return bool(cv2.meanStdDev(sample)[1].max() < least_spread)
