"""A finding as a picture."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import PALETTE
from drone_stack.perception.landing.finder import Finding

RIM, SHADOW = (60, 255, 60), (0, 0, 0)


def overlay(image: Array, mask: Array, finding: Finding) -> Array:
    """The RGB frame, tinted by its classes, with the zone's rim or the words "no safe zone"."""
    picture: Array = cv2.addWeighted(image, 0.6, PALETTE[mask], 0.4, 0)
    line = max(min(image.shape[:2]) // 240, 1)
    for colour, thickness in ((SHADOW, 3 * line), (RIM, line)):
        if finding.zone:
            rim = np.rint(finding.zone.outline() * 16).astype(np.int32)
            cv2.polylines(picture, [rim], True, colour, thickness, cv2.LINE_AA, shift=4)
    if not finding.zone:
        picture[: 22 * line] //= 3
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, "no safe zone", (5 * line, 16 * line), font, line / 2, (255,) * 3)
    return picture
