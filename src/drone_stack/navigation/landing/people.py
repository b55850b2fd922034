"""People on the ground: where they are going, also after they have left the view."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from drone_stack.core.geometry import Array, limit_norm
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.segmenter import Segmentation

WAIST_M = 0.8  # the level at which the middle of a person is seen
MATCH_M = 1.5
SIGHTINGS = 3  # fewer are a snowflake or a glint
MISSES = 12  # frames in view without a sighting, after which nobody is there
MEMORY_S = 12.0  # out of view
HISTORY_S = 1.5  # of sightings, from which velocity is fitted
FASTEST = 3.0  # m/s
EDGE_SHARE = 0.04  # of the frame, in which a person is only partly seen


@dataclass(eq=False)
class Person:
    sightings: list[Array]  # time, x, y
    position: Array  # at `seen_at`
    seen_at: float
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    reach_m: float = 0.0  # from `position` to the blob's rim: large for a group
    count: int = 1
    misses: int = 0

    def at(self, time: float) -> Array:
        return self.position + self.velocity * (time - self.seen_at)

    def sight(self, stamp: float, point: Array, reach_m: float) -> None:
        self.sightings = [row for row in self.sightings if stamp - row[0] < HISTORY_S]
        self.sightings.append(np.append(stamp, point))
        self.position, self.seen_at, self.reach_m = point, stamp, reach_m
        self.count, self.misses = self.count + 1, 0
        rows = np.array(self.sightings)
        if len(rows) >= SIGHTINGS and stamp - rows[0, 0] > HISTORY_S / 4:
            centred = rows - rows.mean(axis=0)
            slope = centred[:, 0] @ centred[:, 1:] / (centred[:, 0] @ centred[:, 0])
            self.velocity = limit_norm(slope, FASTEST)

    def nearest_approach(self, point: Array, now: float, horizon_s: float) -> float:
        offset = point - self.at(now)
        when = offset @ self.velocity / max(self.velocity @ self.velocity, 1e-9)
        return math.hypot(*(offset - self.velocity * min(max(when, 0), horizon_s))) - self.reach_m


class People:
    def __init__(self) -> None:
        self._tracks: list[Person] = []

    @property
    def confirmed(self) -> list[Person]:
        return [person for person in self._tracks if person.count >= SIGHTINGS]

    def observe(self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array) -> None:
        """`beneath` is the map position of the point under the camera."""
        unmatched = list(self._tracks)
        for point, reach_m in _sightings(seen, view):
            point = point + beneath
            distances = [math.hypot(*(person.at(stamp) - point)) for person in unmatched]
            if distances and min(distances) < MATCH_M:
                unmatched.pop(int(np.argmin(distances))).sight(stamp, point, reach_m)
            else:
                self._tracks.append(Person([np.append(stamp, point)], point, stamp))
        for person in unmatched:
            person.misses += person.count < SIGHTINGS or _in_view(person.at(stamp) - beneath, view)
        self._tracks = [
            person
            for person in self._tracks
            if person.misses < min(MISSES, 2 * person.count) and stamp - person.seen_at < MEMORY_S
        ]


def _sightings(seen: Segmentation, view: GroundView) -> list[tuple[Array, float]]:
    found = seen.probability([Ground.PERSON]) > seen.person_threshold
    if not found.any():
        return []
    _, _, stats, centroids = cv2.connectedComponentsWithStats(found.view(np.uint8))
    scale = np.array([view.camera.width, view.camera.height]) / found.shape[::-1]
    waist = min(WAIST_M, view.height_m / 2)
    centres = view.points((centroids[1:] + 0.5) * scale - 0.5, waist)
    # One person's own size is part of the gap that is kept; only a group's extent is added.
    spans = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) * scale[0]
    reaches = np.maximum(spans / 2 * (view.height_m - waist) / view.camera.fx - 0.8, 0)
    return list(zip(centres, reaches.tolist(), strict=True))


def _in_view(point: Array, view: GroundView) -> bool:
    waist = min(WAIST_M, view.height_m / 2)
    pixel = view.pixels(point[None] * view.height_m / (view.height_m - waist))
    return bool(view.camera.contains(pixel, EDGE_SHARE * view.camera.width)[0])
