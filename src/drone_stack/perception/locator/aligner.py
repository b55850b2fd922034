"""A frame's exact pose near a keyframe, by finding that keyframe's landmarks in it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.data import Fix
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.perception.locator import tracking
from drone_stack.perception.locator.motion import MIN_FORWARD, Matches, project, solve
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import turned_view

TRACKING_NOISE_PX = 0.6
MIN_INLIERS = 12
MIN_INLIER_SHARE = 0.6  # of the landmarks that were found
TILT_SIGMA_RAD = math.radians(0.8)  # between two flights' IMUs
YAW_SIGMA_RAD = math.radians(15)  # of the network's guess
GYRO_SIGMA_RAD = math.radians(0.2)  # of one carried from the last frame
OWN_SHARE = 0.5  # of a depth's doubt; the rest is the odometry's scale, which all share
AMBIGUOUS_RAD = math.radians(1.0)
GUESS_SIGMA = 2.0  # route scales
SETTLED = 0.15  # route scales: a pass that moves the answer less needs no other
MAX_PASSES = 4
# Neighbouring landmarks share their errors, so they tell less than their number suggests.
CORRELATED_ERRORS = 4.0
_NO_TURN = np.zeros(3)


@dataclass(frozen=True)
class Sight:
    """A live frame, with what is known of how it was taken."""

    image: Array
    camera: Camera
    level_from_optical: Array

    @classmethod
    def of(cls, image: Array, camera: Camera, tilt: Array | None = None) -> "Sight":
        """From a camera that looks along the body's x. `tilt` is `level_from_body`, if known."""
        return cls(image, camera, LEVEL_FROM_OPTICAL if tilt is None else tilt @ LEVEL_FROM_OPTICAL)


@dataclass(frozen=True)
class Reference:
    """A keyframe, ready to be aligned to."""

    contrast: Array
    camera: Camera
    level_from_optical: Array
    landmarks: Array

    @cached_property
    def rays(self) -> Array:
        """Through the landmarks."""
        return self.camera.rays(self.landmarks[:, :2])


def sight_of(route: Route, index: int) -> Sight:
    return Sight(route.image(index), route.camera, route.level_from_optical(index))


def reference_of(route: Route, index: int) -> Reference:
    contrast = tracking.local_contrast(tracking.grey(route.image(index)))
    landmarks = np.asfortranarray(route.landmarks(index))  # NumPy is quick along long columns
    return Reference(contrast, route.camera, route.level_from_optical(index), landmarks)


def align(
    sight: Sight, reference: Reference, guess: Fix, scale_m: float, yaw_sigma: float = YAW_SIGMA_RAD
) -> Fix | None:
    """The fix near `guess` on which enough landmarks agree, if there is one."""
    grey = tracking.grey(sight.image)
    for _ in range(MAX_PASSES):
        fix, agreed = _one_pass(grey, sight, reference, guess, scale_m, yaw_sigma)
        if fix is None:
            return None
        if math.dist(fix.offset, guess.offset) < SETTLED * scale_m:
            return fix if agreed else None
        guess = fix
    return None


def _one_pass(
    grey: Array, sight: Sight, reference: Reference, guess: Fix, scale_m: float, yaw_sigma: float
) -> tuple[Fix | None, bool]:
    camera, to_level = reference.camera, reference.level_from_optical
    reference_from_live = to_level.T @ rotation(yaw=guess.yaw) @ sight.level_from_optical
    start = np.concatenate([guess.offset @ to_level, _NO_TURN])
    expected = np.ones((3, len(reference.rays))).T
    expected[:, :2], forward = project(reference.rays, reference.landmarks[:, 2], start)
    in_live, pixels = (reference_from_live.T @ expected.T).T, camera.project(expected)
    ahead = (forward > MIN_FORWARD) & (in_live[:, 2] > 0.1) & camera.contains(pixels, 3)
    visible = ahead.nonzero()[0]
    in_frame = sight.camera.project(in_live.T.take(visible, 1).T)
    visible = visible[sight.camera.contains(in_frame, 5)]

    live = tracking.local_contrast(turned_view(grey, sight.camera, camera, reference_from_live))
    corners, pixels = reference.landmarks[:, :2].take(visible, 0), pixels.take(visible, 0)
    found, same = tracking.track(reference.contrast, live, corners, pixels, tracking.QUICK_WINDOW)
    if len(kept := visible[same]) < MIN_INLIERS:
        return None, False
    seen = camera.rays(found.T.compress(same, 1).T)[:, :2]
    depths, sigmas = reference.landmarks.T[2:].take(kept, 1)
    # A few very near corners could outvote all others, and they are often no points at all but
    # where a near edge crosses a far one.
    typical = np.sort(depths)[len(depths) * 2 // 3] + 0.03 / scale_m
    noise = np.maximum(depths / typical, 1) ** 2 * TRACKING_NOISE_PX / camera.fx
    matches = Matches(reference.rays.take(kept, 0), seen, depths, OWN_SHARE * sigmas, noise)
    level_axes = np.zeros((6, 6))
    level_axes[:3, :3] = level_axes[3:, 3:] = to_level
    sigmas = np.array([*[GUESS_SIGMA * scale_m] * 3, TILT_SIGMA_RAD, TILT_SIGMA_RAD, yaw_sigma])
    motion = solve(matches, start, start, level_axes.T / sigmas**2 @ level_axes)

    reported = level_axes[[0, 1, 2, 5]]
    *offset, turn = reported @ motion.state
    covariance = CORRELATED_ERRORS * reported @ motion.covariance @ reported.T
    # A small turn and a sidestep look alike. The filter, which has the gyro, can tell them apart.
    alike = AMBIGUOUS_RAD * np.array([0, -1 / typical, 0, 1])
    covariance += alike[:, None] * alike
    fix = Fix(
        guess.stamp, guess.keyframe, np.array(offset), wrap_angle(guess.yaw + turn), covariance
    )
    enough = max(MIN_INLIERS, MIN_INLIER_SHARE * len(kept))
    return fix, bool(np.count_nonzero(motion.inliers) >= enough)
