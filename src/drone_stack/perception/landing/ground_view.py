"""Level ground as a tilted camera sees it."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from drone_stack.core.camera import Camera, body_from_optical
from drone_stack.core.geometry import Array, rotation

MAX_OBLIQUITY_RAD = math.radians(65)  # from straight down: beyond it, things hide too much ground
_SHARES = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)])  # of a frame's sides


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells on the ground: columns run along x and rows along y."""

    origin: Array  # x, y of the first cell's centre
    cell_m: float
    shape: tuple[int, int]

    def point(self, row: int, column: int) -> Array:
        return self.origin + self.cell_m * np.array([column, row])

    def cell(self, point: Array) -> tuple[int, int]:
        """Row and column, which may lie outside."""
        column, row = np.rint((point - self.origin) / self.cell_m)
        return int(row), int(column)


@dataclass(frozen=True, eq=False)
class GroundView:
    """Ground points are x, y in metres from the point beneath the camera."""

    camera: Camera
    ground_from_optical: Array
    height_m: float

    @classmethod
    def from_angles(
        cls,
        camera: Camera,
        height_m: float,
        roll_rad: float = 0.0,
        pitch_rad: float = 0.0,
        mount_pitch_rad: float = math.pi / 2,
    ) -> "GroundView":
        """In the level frame: x ahead, y to the left. A positive pitch is nose down."""
        attitude = rotation(roll_rad, pitch_rad)
        return cls(camera, attitude @ body_from_optical(mount_pitch_rad), height_m)

    @cached_property
    def _optical_from_point(self) -> Array:
        return self.ground_from_optical.T * (1, 1, -self.height_m)

    def pixels(self, points: Array) -> Array:
        """Where ground points (n, 2) appear; NaN for those behind the camera."""
        optical = points @ self._optical_from_point[:, :2].T + self._optical_from_point[:, 2]
        return np.where(optical[:, 2:] > 0, self.camera.project(optical), np.nan)

    def points(self, pixels: Array, above_m: float = 0.0) -> Array:
        """What pixels (n, 2) see at that level; rays too oblique to use are cut short."""
        rays = self.camera.rays(pixels) @ self.ground_from_optical.T
        least = np.hypot(rays[:, 0], rays[:, 1]) / math.tan(MAX_OBLIQUITY_RAD)
        return rays[:, :2] * ((self.height_m - above_m) / np.maximum(-rays[:, 2], least))[:, None]

    def footprint(self, cells: int, finest_m: float = 0.0) -> Grid:
        """A grid over all that is seen, with up to that many cells along its longer side."""
        xs, ys = self.points(_SHARES * (self.camera.width, self.camera.height) - 0.5).T.tolist()
        extents = max(ys) - min(ys), max(xs) - min(xs)
        cell_m = max(max(extents) / cells, finest_m)
        rows, columns = (math.ceil(extent / cell_m) + 1 for extent in extents)
        return Grid(np.array([min(xs), min(ys)]), cell_m, (rows, columns))

    def laid_on(self, grid: Grid, layers: Array) -> Array:
        """Float32 `layers` (rows, columns, up to 4), which span the frame, as seen from above.

        Cells that are out of view, or seen too obliquely, are 0.
        """
        camera = self.camera.scaled(layers.shape[1], layers.shape[0])
        if any(camera.distortion):
            layers = cv2.undistort(layers, camera.matrix, np.array(camera.distortion))
        # This also removes the sky, through which ground behind the camera would be mirrored.
        down = _unit_rays(camera) @ -self.ground_from_optical[2].astype(np.float32)
        layers = cv2.copyTo(layers, (down > math.cos(MAX_OBLIQUITY_RAD)).view(np.uint8))
        (x, y), cell = grid.origin, grid.cell_m
        point_from_cell = np.array([[cell, 0, x], [0, cell, y], [0, 0, 1]])
        homography = camera.matrix @ self._optical_from_point @ point_from_cell
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(layers, homography, grid.shape[::-1], flags=flags)


@lru_cache(maxsize=4)
def _unit_rays(camera: Camera) -> Array:
    """(rows, columns, 3), of the undistorted image."""
    rows, columns = np.indices((camera.height, camera.width))
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    rays = np.dstack([x, y, np.ones_like(x)])
    return np.asarray(rays / np.linalg.norm(rays, axis=2, keepdims=True), np.float32)
