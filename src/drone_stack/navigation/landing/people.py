"""People on the ground: where they are going, also after they have left the view."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from drone_stack.core.geometry import Array, limit_norm
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.segmenter import Segmentation

WAIST_M = 0.5  # the level at which a blob is placed: between someone lying and standing
SMALLEST_M = 0.35
MATCH_M = 0.9
# Belief rises by each sighting's probability less DOUBT, and falls by MISS in a frame without one.
DOUBT, MISS = 0.32, 0.2
CONFIRMED = 1.0  # less is a snowflake or a glint
MOST_BELIEF = 3.0
MEMORY_S = 12.0  # out of view
HISTORY_S = 1.5  # of sightings, from which velocity is fitted
FEWEST_FOR_VELOCITY = 5
WALKED_M, WALKED_AT_EDGE_M = 0.6, 0.9  # before anyone counts as walking
LIKELY = 0.42  # a fainter blob changes shape too much for its motion to mean anything
LEAP_M, BREAK_S = 0.45, 0.7  # across such a step or gap, two sightings may be of two things
SLOWEST, FASTEST = 0.5, 3.0  # m/s; anything slower may be parallax or the odometry's drift
WALKING_SPEED = 1.2  # m/s
PAUSED = 2.2  # times further than a walker: someone who has stopped may set off in any direction
RESTLESS_S = 15.0  # someone who walked this lately may set off again
EDGE_SHARE = 0.04  # of the frame, in which a person is only partly seen


class Sighting(NamedTuple):
    stamp: float
    point: Array
    probability: float
    reach_m: float  # how far a group extends beyond one person's size
    whole: bool  # not cut by the frame's edge, which would shift its middle


@dataclass(eq=False)
class Person:
    last: Sighting
    history: list[Sighting] = field(default_factory=list)
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    belief: float = 0.0
    confirmed: bool = False
    walked_at: float = -math.inf

    def at(self, time: float) -> Array:
        return self.last.point + self.velocity * (time - self.last.stamp)

    def sight(self, sighting: Sighting) -> None:
        if not self._continues(sighting):
            self.history = []
        self.last = sighting
        self.belief = min(self.belief + sighting.probability - DOUBT, MOST_BELIEF)
        self.confirmed |= self.belief >= CONFIRMED
        recent = (old for old in self.history if sighting.stamp - old.stamp < HISTORY_S)
        self.history = [*recent, sighting]
        walked = _shows_walking(self.history)
        usable = [old for old in self.history if old.whole or walked]
        moving = walked or (sighting.whole and self.velocity.any())
        if moving and len(usable) >= FEWEST_FOR_VELOCITY:
            self.velocity = _velocity(usable)
            if walked and self.velocity.any():
                self.walked_at = sighting.stamp

    def _continues(self, sighting: Sighting) -> bool:
        elapsed = sighting.stamp - self.last.stamp
        step = math.dist(self.at(sighting.stamp), sighting.point)
        return elapsed < BREAK_S and step < LEAP_M + WALKING_SPEED * elapsed

    def stray_m(self, time: float, wavering: float) -> float:
        """How far from their predicted path they may be by `time`."""
        restless = self.last.stamp - self.walked_at < RESTLESS_S
        speed = max(math.hypot(*self.velocity), WALKING_SPEED * restless)
        return wavering * (1 if self.velocity.any() else PAUSED) * speed * (time - self.last.stamp)

    def distance(self, x: Array, y: Array, now: float, horizon_s: float) -> Array:
        """How near the predicted path comes to each point within `horizon_s`."""
        (from_x, from_y), (vx, vy) = self.at(now).tolist(), self.velocity.tolist()
        x, y = x - from_x, y - from_y
        when = np.clip((x * vx + y * vy) / max(vx * vx + vy * vy, 1e-9), 0, horizon_s)
        return np.asarray(np.sqrt((x - vx * when) ** 2 + (y - vy * when) ** 2) - self.last.reach_m)


class People:
    def __init__(self) -> None:
        self._tracks: list[Person] = []

    @property
    def confirmed(self) -> list[Person]:
        return [person for person in self._tracks if person.confirmed]

    def observe(self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array) -> None:
        """`beneath` is the map position of the point under the camera."""
        sightings = _sightings(stamp, seen, view, beneath)
        for person in sorted(self._tracks, key=lambda person: -person.belief):
            expected = person.at(stamp)
            distances = [math.dist(expected, sighting.point) for sighting in sightings]
            if min(distances, default=math.inf) < MATCH_M + min(stamp - person.last.stamp, 1.0):
                person.sight(sightings.pop(distances.index(min(distances))))
            elif not person.confirmed or _in_view(expected - beneath, view):
                person.belief -= MISS
        for sighting in sightings:
            self._tracks.append(Person(sighting))
            self._tracks[-1].sight(sighting)
        self._tracks = [p for p in self._tracks if p.belief > 0 and stamp - p.last.stamp < MEMORY_S]


def _shows_walking(history: list[Sighting]) -> bool:
    """The edge of a moving view shifts a still person's middle, but only by their own size."""
    first, last = history[0], history[-1]
    least_m = WALKED_M if first.whole and last.whole else WALKED_AT_EDGE_M
    likely = sum(sighting.probability for sighting in history) > LIKELY * len(history)
    return likely and math.dist(first.point, last.point) > least_m + first.reach_m + last.reach_m


def _velocity(history: list[Sighting]) -> Array:
    """A straight line's slope, or 0 if it does not stand out from the scatter."""
    times, points = np.array([s.stamp for s in history]), np.array([s.point for s in history])
    times, points = times - times.mean(), points - points.mean(axis=0)
    spread = max(times @ times, 1e-9)
    slope = times @ points / spread
    scatter = np.square(points - np.outer(times, slope)).sum() / (len(times) - 2)
    moving = math.hypot(*slope) > max(SLOWEST, 3 * math.sqrt(scatter / spread))
    return limit_norm(slope, FASTEST) if moving else np.zeros(2)


def _sightings(
    stamp: float, seen: Segmentation, view: GroundView, beneath: Array
) -> list[Sighting]:
    probability = seen.probability([Ground.PERSON])
    found = probability > seen.person_threshold
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(found.view(np.uint8))
    scale = np.array([view.camera.width, view.camera.height]) / found.shape[::-1]
    waist = min(WAIST_M, view.height_m / 2)
    metres = scale[0] * (view.height_m - waist) / view.camera.fx
    sightings = []
    for blob, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
        whole = 0 < left < found.shape[1] - width and 0 < top < found.shape[0] - height
        size_m = max(width, height) * metres
        if size_m < SMALLEST_M:
            continue
        rows, columns = np.nonzero(blobs == blob)
        weights = probability[rows, columns]
        centre = np.array([columns, rows]) @ weights / weights.sum()
        point = beneath + view.points((centre[None] + 0.5) * scale - 0.5, waist)[0]
        reach_m = max(size_m / 2 - 1.0, 0)
        sightings.append(Sighting(stamp, point, float(weights.max()), reach_m, whole))
    return sightings


def _in_view(point: Array, view: GroundView) -> bool:
    waist = min(WAIST_M, view.height_m / 2)
    pixel = view.pixels(point[None] * view.height_m / (view.height_m - waist))
    return bool(view.camera.contains(pixel, EDGE_SHARE * view.camera.width)[0])
