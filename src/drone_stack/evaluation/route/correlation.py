"""Correlation teach-and-repeat, after Dall'Osto, Fischer and Milford (QVPR).

It drives by odometry, and nudges heading and distance by how tiny normalised images slide over
the taught ones. It is for ground robots: height is added here, from the rangefinder.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import resize
from drone_stack.core.data import Fix, Pose
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.core.odometry_log import moved
from drone_stack.core.stage import Inbox, Message
from drone_stack.evaluation.route.pose_baselines import fix_near
from drone_stack.perception.locator import tracking
from drone_stack.perception.locator.aligner import Sight, sight_of
from drone_stack.perception.locator.network import level_view
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.stage import LocatorStage

WIDTH, HEIGHT, PATCH = 115, 44, (9, 9)
MIN_SCORE = 0.1
MAX_SHIFT = 40  # pixels


@dataclass(frozen=True)
class Gains:
    """For each frame: the best of 11 tried on seed 100. The original's 0.01 is for slow robots."""

    heading: float = 0.1
    distance: float = 0.9
    height: float = 0.3
    reach: int = 10  # keyframes on each side


def thumbnail(image: Array) -> Array:
    small = resize(tracking.grey(image), WIDTH, HEIGHT).astype(np.float32)
    detail = small - cv2.blur(small, PATCH)
    return np.asarray(np.clip(detail / (np.sqrt(cv2.blur(detail**2, PATCH)) + 1e-3), -1, 1))


def slide(live: Array, taught: Array) -> tuple[float, float]:
    """The best score, and its shift as a share of the width: positive if the camera turned left."""
    padded = np.pad(taught, ((0, 0), (MAX_SHIFT, MAX_SHIFT)))
    scores = cv2.matchTemplate(padded, live, cv2.TM_CCOEFF_NORMED)[0]
    return float(scores.max()), (MAX_SHIFT - int(scores.argmax())) / WIDTH


class CorrelationRepeat:
    def __init__(self, route: Route, taught_ranges: Array, gains: Gains) -> None:
        self.route, self._taught_ranges, self._gains = route, taught_ranges, gains
        self._taught = cache(self._taught_thumbnail)
        self._pose: Pose | None = None
        self._odometry: Pose | None = None
        self._keyframe = 0
        self.height_m = np.nan

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix:
        if odometry is None:
            return Fix(stamp)
        pose = (
            moved(self._pose, self._odometry, odometry)
            if self._pose and self._odometry
            else odometry
        )
        fix, gains, rows = (
            fix_near(self.route, pose, self._keyframe),
            self._gains,
            self.route.places,
        )
        here = self._keyframe = fix.keyframe or 0
        live = thumbnail(level_view(sight, self.route.camera))
        near = np.arange(max(here - gains.reach, 0), min(here + gains.reach + 1, len(rows)))
        scores, shifts = np.array([slide(live, self._taught(index)) for index in near]).T
        yaw, position = pose.yaw, pose.position.copy()
        if scores[here - near[0]] >= MIN_SCORE:
            seen = shifts[here - near[0]] * self.route.camera.horizontal_fov_rad
            yaw += gains.heading * wrap_angle(seen - fix.yaw)
        weights, ahead = np.maximum(scores - MIN_SCORE, 0), rotation(yaw=rows["yaw"][here])[:, 0]
        if weights.sum() > 0 and len(near) > 2 * gains.reach:
            likeliest = weights @ rows["position"][near] / weights.sum()
            position += gains.distance * ((likeliest - position) @ ahead) * ahead
        above_taught = self.height_m - self._taught_ranges[here]
        if np.isfinite(above_taught):
            position[2] += gains.height * (above_taught - fix.offset[2])
        self._pose, self._odometry = Pose(stamp, position, yaw), odometry
        return self.route.relative_to(here, self._pose)

    def _taught_thumbnail(self, index: int) -> Array:
        return thumbnail(level_view(sight_of(self.route, index), self.route.camera))


class CorrelationStage(LocatorStage):
    inputs = (*LocatorStage.inputs, topics.RANGE)

    def __init__(self, repeat: CorrelationRepeat) -> None:
        super().__init__(repeat)
        self._repeat = repeat

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        reading, odometry = inbox.latest(topics.RANGE), inbox.latest(topics.ODOMETRY)
        if reading and odometry:
            self._repeat.height_m = reading.distance_m * odometry.attitude[2, 2]
        yield from super().step(now, inbox)
