"""The landing zone in one frame: a circle on the ground, or in pixels where height is unknown."""

import math
from dataclasses import dataclass
from functools import cache, reduce

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.settings import ZoneSettings

CELLS = 112  # at most, along the longer side of the grid on which a zone is sought
FINEST = 0.8  # of the network's own cells, seen straight down: finer ones would only cost time
VEHICLE_THRESHOLD = 0.5
# Without a scale, lengths are shares of the frame's shorter side.
EDGE_SHARE = 0.025  # how far the network's edges may be out
GAP_SHARE = 0.04  # further from people and vehicles
MIN_RADIUS_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Zone:
    """An ellipse in the frame, in pixels. With a height, also the circle that it shows."""

    x: float
    y: float
    radius_px: float  # the shorter half axis
    long_radius_px: float
    angle_rad: float = 0.0  # of the longer axis, clockwise from the image's x axis
    centre_m: Array | None = None  # x, y from the point beneath the camera
    radius_m: float | None = None

    def outline(self, count: int = 48) -> Array:
        """Pixels (count, 2) along the rim."""
        cos, sin = math.cos(self.angle_rad), math.sin(self.angle_rad)
        upright = circle(np.zeros(2), 1.0, count) * (self.long_radius_px, self.radius_px)
        return upright @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)


def circle(centre: Array, radius: float, count: int = 24) -> Array:
    return centre + radius * _unit_circle(count)


@cache
def _unit_circle(count: int) -> Array:
    angles = np.arange(count) * (math.tau / count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def distance_to(found: Array) -> Array:
    """Cells from each cell's centre to the edge of the nearest `found`; huge if there is none."""
    if not np.count_nonzero(found):
        return np.full(found.shape, 1e6, np.float32)
    return cv2.distanceTransform((~found).view(np.uint8), cv2.DIST_L2, 5) - np.float32(0.5)


def room_within(clear: Array) -> Array:
    """Radius, in cells, of the largest `clear` circle round each cell. Beyond the edge is not."""
    padded = cv2.copyMakeBorder(clear.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    return distance_to(padded == 0)[1:-1, 1:-1]


def peak(scores: Array) -> tuple[int, int]:
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return row, column


def zone_in_pixels(
    seen: Segmentation, width: int, height: int, settings: ZoneSettings
) -> Zone | None:
    """The largest clear circle."""
    cell = max(width, height) / CELLS
    size = (max(round(width / cell), 1), max(round(height / cell), 1))
    allowed, people, vehicles = (cv2.resize(layer, size) for layer in _layers(seen, settings))
    shorter = min(size)
    keep_off = (people > seen.person_threshold) | (vehicles > VEHICLE_THRESHOLD)
    room = np.minimum(
        room_within(allowed > settings.confidence), distance_to(keep_off) - GAP_SHARE * shorter
    )
    row, column = peak(room)
    radius = float(room[row, column]) - EDGE_SHARE * shorter
    if radius < max(MIN_RADIUS_SHARE * shorter, 1):
        return None
    x, y = (column + 0.5) * width / size[0] - 0.5, (row + 0.5) * height / size[1] - 0.5
    return Zone(x, y, radius * cell, radius * cell)


def zone_on_ground(seen: Segmentation, view: GroundView, settings: ZoneSettings) -> Zone | None:
    """The circle of the stated radius that has the most room to spare."""
    answer_m = view.height_m / view.camera.fx * view.camera.width / seen.logits.shape[2]
    grid = view.footprint(CELLS, FINEST * answer_m)
    above = view.laid_on(grid, cv2.merge(_layers(seen, settings)))
    allowed, people, vehicles = cv2.split(above)
    room = reduce(
        np.minimum,
        [
            room_within(allowed > settings.confidence),
            distance_to(people > seen.person_threshold) - settings.people_gap_m / grid.cell_m,
            distance_to(vehicles > VEHICLE_THRESHOLD) - settings.vehicle_gap_m / grid.cell_m,
        ],
    )
    best = peak(room)
    if room[best] * grid.cell_m < settings.radius_m:
        return None
    return pictured(grid.point(*best), settings.radius_m, view)


def pictured(centre_m: Array, radius_m: float, view: GroundView) -> Zone:
    """The ellipse that a circle on the ground makes in the frame."""
    rim = view.pixels(circle(centre_m, radius_m, 12))
    middle = (rim[0] + rim[6]) / 2
    spread = max(math.dist(point, middle) for point in rim[:6].tolist())
    scaled = (rim - middle) * (100 / spread)  # OpenCV fits in single precision
    (x, y), axes, degrees = cv2.fitEllipse(scaled.astype(np.float32))
    short, long = (axis * spread / 200 for axis in axes)
    x, y = middle + np.array([x, y]) * spread / 100
    angle = math.radians(degrees + 90) % math.pi
    return Zone(float(x), float(y), short, long, angle, centre_m, radius_m)


def _layers(seen: Segmentation, settings: ZoneSettings) -> list[Array]:
    groups = (settings.allowed, [Ground.PERSON], [Ground.VEHICLE])
    return [seen.probability(grounds) for grounds in groups]
