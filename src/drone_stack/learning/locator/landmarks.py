"""Depth from motion: corners are tracked from one keyframe to the next, and triangulated."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.data import Pose
from drone_stack.core.geometry import Array, rotation
from drone_stack.perception.locator import tracking
from drone_stack.perception.locator.aligner import MIN_INLIERS
from drone_stack.perception.locator.motion import Matches, project, solve, triangulate
from drone_stack.perception.locator.route import LANDMARKS_PER_KEYFRAME

CHAIN_NOISE_PX = 0.5
GYRO_SIGMA_RAD = math.radians(0.25)  # between neighbouring keyframes
ODOMETRY_SIGMA = 0.15  # m/s
TYPICAL_DEPTH = 12.0  # route scales: what a corner is taken to be at, until it shows otherwise


@dataclass(frozen=True)
class View:
    """A teaching frame at keyframe size."""

    index: int
    image: Array
    odometry: Pose
    level_from_optical: Array

    @cached_property
    def contrast(self) -> Array:
        return tracking.local_contrast(tracking.grey(self.image))

    @cached_property
    def odom_from_optical(self) -> Array:
        return rotation(yaw=self.odometry.yaw) @ self.level_from_optical


def landmarks_and_step(
    chain: Sequence[View], camera: Camera, scale_m: float
) -> tuple[Array, Array]:
    """The first view's landmarks, and the step to the last view in the odometry's frame.

    Odometry gives that step its length, and the pictures correct its direction.
    """
    first, last = chain[0], chain[-1]
    pixels, found = _tracked(chain, camera)
    step = last.odometry.position - first.odometry.position
    prior = np.append(step @ first.odom_from_optical, np.zeros(3))
    matches = _matches(first, last, pixels, found, camera, scale_m)
    state = prior
    if len(pixels) >= MIN_INLIERS:
        sigma = ODOMETRY_SIGMA * abs(last.odometry.stamp - first.odometry.stamp) + 0.02 * scale_m
        information = np.diag(np.array([sigma] * 3 + [GYRO_SIGMA_RAD] * 3) ** -2.0)
        for _ in range(2):
            depths = triangulate(matches, state)[0]
            free = Matches(
                matches.rays,
                matches.seen,
                depths,
                np.full(len(depths), 10 / scale_m),
                matches.noise,
            )
            state = solve(free, state, prior, information, (6, 2, 2)).state
            state[:3] *= np.linalg.norm(step) / (np.linalg.norm(state[:3]) + 1e-9)
    depths, sigmas = triangulate(matches, state)
    misfit = np.linalg.norm(project(matches.rays, depths, state)[0] - matches.seen, axis=1)
    # The odometry's scale is in doubt too, by about a tenth.
    rows = np.column_stack([pixels, depths, np.hypot(sigmas, 0.1 * depths)])
    return rows[misfit < 3 * matches.noise][
        :LANDMARKS_PER_KEYFRAME
    ], first.odom_from_optical @ state[:3]


def landmarks_without_parallax(view: View, neighbour: Array, scale_m: float) -> Array:
    """For a turn on the spot: depths are guessed, row by row, from a neighbour's landmarks."""
    pixels = tracking.corners(tracking.grey(view.image), LANDMARKS_PER_KEYFRAME)
    depths = np.full(len(pixels), 1 / (TYPICAL_DEPTH * scale_m))
    if len(neighbour):
        weights = 1 / (25 + (pixels[:, 1:2] - neighbour[:, 1]) ** 2)
        depths = weights @ neighbour[:, 2] / weights.sum(axis=1)
    return np.column_stack([pixels, depths, 0.7 * depths + 1e-3])


def _tracked(chain: Sequence[View], camera: Camera) -> tuple[Array, Array]:
    """Corners of the first view, and where they are in the last, followed frame by frame."""
    pixels = tracking.corners(tracking.grey(chain[0].image), 2 * LANDMARKS_PER_KEYFRAME)
    found = pixels
    for before, after in itertools.pairwise(chain):
        turn = before.odom_from_optical.T @ after.odom_from_optical
        expected = camera.project(camera.rays(found) @ turn)
        found, same = tracking.track(before.contrast, after.contrast, found, expected)
        same &= camera.contains(found, 2)
        pixels, found = pixels[same], found[same]
    return pixels, found


def _matches(
    first: View, last: View, pixels: Array, found: Array, camera: Camera, scale_m: float
) -> Matches:
    unturned = camera.rays(found) @ last.odom_from_optical.T @ first.odom_from_optical
    typical = np.full(len(pixels), 1 / (TYPICAL_DEPTH * scale_m))
    seen = unturned[:, :2] / unturned[:, 2:]
    noise = np.full(len(pixels), CHAIN_NOISE_PX / camera.fx)
    return Matches(camera.rays(pixels), seen, typical, 2 * typical, noise)
