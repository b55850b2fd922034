"""Views that the teaching flight never had: from beside, above and below its line."""

from dataclasses import dataclass

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.geometry import Array, rotation
from drone_stack.learning.locator.appearance import another_day
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import dense_inverse_depth

GRID_CELL = 8  # pixels between the points that are reprojected exactly
DEPTH_CELL = 8
OFFSET_SIGMAS = np.array([0.5, 0.6, 0.35])  # route scales: ahead, left, up
YAW_SIGMA = 0.1  # of the field of view
TILT_SIGMA_RAD = 0.012  # what levelling leaves
HAND_PITCH_SIGMA = 0.05  # of the vertical view: footage without odometry is not levelled
MAX_SMEAR = 0.35  # of the height: levelling a frame that wind tilted leaves so much unseen


@dataclass(frozen=True)
class Sample:
    image: Array
    offset: Array  # in the keyframe's level frame
    yaw: float


class Synthesiser:
    """Level views near one keyframe, as `camera` sees them."""

    def __init__(self, route: Route, index: int, camera: Camera) -> None:
        self._route, self._camera = route, camera
        self._image, self._to_level = route.image(index), route.level_from_optical(index)
        self._has_depth = route.spacing_m is not None
        self._inverse_depth = dense_inverse_depth(route.landmarks(index), route.camera, DEPTH_CELL)
        self._grid = (camera.height // GRID_CELL, camera.width // GRID_CELL)
        centres = (np.indices(self._grid)[::-1].reshape(2, -1).T + 0.5) * GRID_CELL - 0.5
        self._rays = camera.rays(centres) @ LEVEL_FROM_OPTICAL.T

    def view(self, offset: Array, turn: Array) -> tuple[Array, Array]:
        """The picture and its inverse depth, after moving by `offset` and turning by `turn`."""
        rays, step = self._rays @ turn.T @ self._to_level, offset @ self._to_level
        rays /= np.maximum(rays[:, 2:], 0.1)
        rays[:, 2] = 1
        exact = np.zeros((len(rays), 1))
        # Where a ray lands depends on the depth there: a few rounds settle it.
        for _ in range(4):
            points = exact * step + np.maximum(1 - exact * step[2], 0.1) * rays
            pixels = self._route.camera.project(points).astype(np.float32).reshape(*self._grid, 2)
            cells = (pixels + 0.5) / DEPTH_CELL - 0.5
            depth = _sampled(self._inverse_depth, cells)
            exact = depth.reshape(-1, 1)
        size = (self._camera.width, self._camera.height)
        return _sampled(self._image, _upsampled(pixels, size)), cv2.resize(depth, size)

    def sample(
        self, rng: np.random.Generator, spread: float, sideways: bool = True, same_day: bool = False
    ) -> Sample:
        """A random pose within about `spread` times the usual, on a random day or the same."""
        offset = rng.normal(0, OFFSET_SIGMAS * spread * self._route.scale_m)
        offset *= self._has_depth and sideways
        yaw = rng.normal(0, YAW_SIGMA * spread * self._camera.horizontal_fov_rad)
        unlevelled = HAND_PITCH_SIGMA * self._camera.vertical_fov_rad
        roll, pitch = rng.normal(
            0, (TILT_SIGMA_RAD, TILT_SIGMA_RAD if self._has_depth else unlevelled)
        )
        image, depth = self.view(offset, rotation(roll, pitch, yaw))
        if not same_day:
            image = another_day(image, depth if self._has_depth else None, rng)
        if self._has_depth and spread >= 1 and rng.random() < 0.4:
            rows = image[:: rng.choice((-1, 1))]
            edge = int(rng.uniform(0, MAX_SMEAR) * len(rows))
            rows[:edge] = rows[edge]
        return Sample(image, offset, yaw)


def _sampled(image: Array, pixels: Array) -> Array:
    x, y = cv2.split(pixels)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _upsampled(grid: Array, size: tuple[int, int]) -> Array:
    """To every pixel, extended linearly past the outermost grid points."""
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd")
    full = cv2.resize(padded, (size[0] + 2 * GRID_CELL, size[1] + 2 * GRID_CELL))
    return full[GRID_CELL:-GRID_CELL, GRID_CELL:-GRID_CELL]
