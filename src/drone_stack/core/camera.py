"""The pinhole camera. Optical frames are x right, y down, z forward; pixel centres are integers."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from drone_stack.core.geometry import Array, rotation

COEFFICIENT_COUNTS = (0, 4, 5, 8, 12, 14)  # of distortion, in OpenCV's pinhole models
LEVEL_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def body_from_optical(mount_pitch_rad: float) -> Array:
    """A camera's mounting: pitch 0 looks ahead, pi/2 straight down with the nose at the top."""
    return rotation(pitch=mount_pitch_rad) @ LEVEL_FROM_OPTICAL


def resize(image: Array, width: int, height: int) -> Array:
    """The one way that images change size, in training and in flight."""
    if image.shape[:2] == (height, width):
        return image
    # Averaging is needed against aliasing only beyond 2:1, and is slow at odd ratios.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with OpenCV's distortion coefficients (none for an ideal lens)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_rad: float) -> "Camera":
        focal = width / 2 / math.tan(horizontal_fov_rad / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @cached_property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def horizontal_fov_rad(self) -> float:
        return 2 * math.atan(self.width / 2 / self.fx)

    @property
    def vertical_fov_rad(self) -> float:
        return 2 * math.atan(self.height / 2 / self.fy)

    def scaled(self, width: int, height: int) -> "Camera":
        """The same view at another image size."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(width, height, self.fx * sx, self.fy * sy, cx, cy, self.distortion)

    def undistorted(self) -> tuple["Camera", tuple[Array, Array]]:
        """The widest ideal lens that this one's picture fills, and `cv2.remap`'s maps to it."""
        size, distortion = (self.width, self.height), np.array(self.distortion)
        ideal = cv2.getOptimalNewCameraMatrix(self.matrix, distortion, size, 0)[0]
        maps = cv2.initUndistortRectifyMap(
            self.matrix, distortion, np.eye(3), ideal, size, cv2.CV_16SC2
        )
        (fx, _, cx), (_, fy, cy), _ = ideal.tolist()
        return Camera(*size, fx, fy, cx, cy), maps

    def rays(self, pixels: Array) -> Array:
        """Optical-frame directions (n, 3), with z = 1, through pixels (n, 2)."""
        plane: Array = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if any(self.distortion) and len(pixels):
            points = np.asarray(pixels, float).reshape(-1, 1, 2)
            plane = cv2.undistortPoints(points, self.matrix, np.array(self.distortion))[:, 0]
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = plane
        return rays

    def project(self, points: Array) -> Array:
        """Pixels (n, 2) of optical-frame points (n, 3) that lie in front of the camera."""
        if any(self.distortion) and len(points):
            zero, distortion = np.zeros(3), np.array(self.distortion)
            return cv2.projectPoints(points, zero, zero, self.matrix, distortion)[0][:, 0]
        return points[:, :2] / points[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def contains(self, pixels: Array, margin: float = 0.0) -> Array:
        x, y = pixels.T
        to_edge = np.minimum(np.minimum(x, self.width - 1 - x), np.minimum(y, self.height - 1 - y))
        return np.asarray(to_edge >= margin)
