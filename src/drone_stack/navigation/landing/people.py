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
MATCH_M, PARTS_M = 0.9, 1.5
# Belief rises by each sighting's probability less DOUBT, and falls by MISS in a frame without one.
DOUBT, MISS = 0.32, 0.2
CONFIRMED = 1.0  # less is a snowflake or a glint
MOST_BELIEF = 3.0
MEMORY_S = 15.0  # since the last sighting
HISTORY_S = 1.5  # of sightings, from which velocity is fitted
FEWEST_FOR_VELOCITY = 5
WALKED_M, WALKED_AT_EDGE_M = 0.6, 0.9  # before anyone counts as walking
LIKELY = 0.42  # a fainter blob changes shape too much for its motion to mean anything
LEAP_M, BREAK_S = 0.45, 0.7  # across such a step or gap, two sightings may be of two things
SLOWEST, FASTEST = 0.5, 3.0  # m/s; anything slower may be parallax or the odometry's drift
WALKING_SPEED = 1.2  # m/s
PAUSED = 2.2  # times further than a walker: someone who has stopped may set off in any direction
PROVEN_S = 1.0  # of steady walking; the blobs on cars and furniture only slide about briefly
GLIMPSE_S = 2.0  # for so long, motion that is not proven is believed
RESTLESS_S = 15.0  # someone who walked this lately may set off again
SETTLED_S = 6.0  # until they have stood so long, a newcomer may be a walker who has paused
# The most that someone who is not walking may stray, for each unit of wavering.
RESTLESS_M, NEWCOMER_M = 25.0, 10.0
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
    confirmed_at: float = math.inf  # for the first time
    in_the_open: bool = True  # on the kind of ground that the drone may land on
    walking_s: float = 0.0  # seen walking, since they last stood
    moved_at: float = -math.inf
    walked_at: float = -math.inf  # moved, and for long enough to prove it

    @property
    def restless(self) -> bool:
        return self.last.stamp - self.walked_at < RESTLESS_S

    @property
    def settled(self) -> bool:
        return not self.restless and self.last.stamp - self.confirmed_at >= SETTLED_S

    def at(self, time: float) -> Array:
        return self.last.point + self.velocity * (time - self.last.stamp)

    def sight(self, sighting: Sighting) -> None:
        if not self._continues(sighting):
            self.history = []
        elapsed, self.last = sighting.stamp - self.last.stamp, sighting
        self.belief = min(max(self.belief + sighting.probability - DOUBT, 0.0), MOST_BELIEF)
        if self.belief >= CONFIRMED:
            self.confirmed, self.confirmed_at = True, min(self.confirmed_at, sighting.stamp)
        recent = (old for old in self.history if sighting.stamp - old.stamp < HISTORY_S)
        self.history = [*recent, sighting]
        # Most that has long stood still is no person, and is not to be stirred by the frame's edge.
        telling = [old for old in self.history if old.whole or not self.settled]
        walked = bool(telling) and _shows_walking(telling)
        usable = [old for old in self.history if old.whole or walked]
        moving = walked or (sighting.whole and self.velocity.any())
        if moving and len(usable) >= FEWEST_FOR_VELOCITY:
            self.velocity = _velocity(usable)
            self.walking_s = self.walking_s + elapsed * walked if self.velocity.any() else 0.0
            if walked:
                self.moved_at = sighting.stamp
                self.walked_at = sighting.stamp if self.walking_s >= PROVEN_S else self.walked_at
        self._doubt_motion(sighting.stamp)

    def miss(self, stamp: float, expected: bool) -> None:
        """A frame without them, in which they were `expected` to show or not."""
        if expected or not self.confirmed:
            self.belief = max(self.belief - MISS, 0.0)
        self._doubt_motion(stamp)
        # A still thing that fades was nobody. A walker who fades is hidden, or hard to see.
        self.confirmed &= self.belief > 0 or self.restless

    def _doubt_motion(self, now: float) -> None:
        if not self.belief or (not self.restless and now - self.moved_at > GLIMPSE_S):
            self.velocity, self.walking_s = np.zeros(2), 0.0

    def _continues(self, sighting: Sighting) -> bool:
        elapsed = sighting.stamp - self.last.stamp
        step = math.dist(self.at(sighting.stamp), sighting.point)
        return elapsed < BREAK_S and step < LEAP_M + WALKING_SPEED * elapsed

    def stray_m(self, time: float, wavering: float) -> float:
        """How far from their predicted path they may be by `time`."""
        unseen_s = time - self.last.stamp
        if self.velocity.any():
            return wavering * max(math.hypot(*self.velocity), WALKING_SPEED) * unseen_s
        newcomer = self.in_the_open and not self.settled
        most_m = RESTLESS_M if self.restless else NEWCOMER_M * newcomer
        return wavering * min(PAUSED * WALKING_SPEED * unseen_s, most_m)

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
        self._tracks.sort(key=lambda person: -person.belief)
        places = np.reshape([person.at(stamp) for person in self._tracks], (-1, 2))
        visible = in_view(places - beneath, view).tolist()
        for person, place, expected in zip(self._tracks, places.tolist(), visible, strict=True):
            distances = [math.dist(place, sighting.point) for sighting in sightings]
            if min(distances, default=math.inf) < MATCH_M + min(stamp - person.last.stamp, 1.0):
                person.sight(sightings.pop(distances.index(min(distances))))
            else:
                person.miss(stamp, expected)
        for sighting in sightings:
            self._tracks.append(Person(sighting, confirmed_at=self._known_since(sighting)))
            self._tracks[-1].sight(sighting)
        self._tracks = [
            person
            for person in self._tracks
            if stamp - person.last.stamp < MEMORY_S
            and (person.belief > 0 or person.confirmed_at <= stamp)
        ]

    def _known_since(self, sighting: Sighting) -> float:
        """From lower down, one blob often becomes several. Its parts are no newcomers."""
        wholes = (
            person.confirmed_at
            for person in self._tracks
            if person.settled
            and math.dist(person.last.point, sighting.point) < PARTS_M + person.last.reach_m
        )
        return min(wholes, default=math.inf)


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


def in_view(points: Array, view: GroundView) -> Array:
    """Whether someone at each point (n, 2), from the one beneath the camera, would be seen."""
    waist = min(WAIST_M, view.height_m / 2)
    pixels = view.pixels(points * view.height_m / (view.height_m - waist))
    return view.camera.contains(pixels, EDGE_SHARE * view.camera.width)
