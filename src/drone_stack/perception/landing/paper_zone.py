"""The paper's zone: the largest paved region, its distance transform, and an ellipse by pitch."""

import math

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.zone import Zone, peak


def largest_region(clear: Array) -> Array:
    count, regions, stats, _ = cv2.connectedComponentsWithStats(clear.view(np.uint8))
    return clear if count == 1 else regions == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def paper_zone(
    seen: Segmentation, width: int, height: int, off_nadir_rad: float = 0.0
) -> Zone | None:
    """As published: it has no scale, and heeds neither the frame's border nor people nearby."""
    rows, columns = seen.logits.shape[1:]
    region = largest_region(seen.likeliest(columns, rows) == Ground.PAVED.value)
    if not region.any():
        return None
    room = cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5)
    row, column = (rows // 2, columns // 2) if region.all() else peak(room)
    across, down = width / columns, height / rows
    radius = min(float(room[row, column]), max(rows, columns)) * min(across, down)
    x, y = (column + 0.5) * across - 0.5, (row + 0.5) * down - 0.5
    return Zone(x, y, radius * abs(math.cos(off_nadir_rad)), radius)
