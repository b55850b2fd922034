"""Turning a picture into what a camera at the same point would see in another direction."""

import math
from dataclasses import replace

import cv2
import numpy as np

from drone_stack.core.camera import Camera, resize
from drone_stack.core.geometry import Array

KEYFRAME_PIXELS = 256 * 192


def ideal_camera(camera: Camera, pixels: int, multiple: int = 1) -> Camera:
    """The same view without distortion, with about this many pixels and sides of a `multiple`."""
    shrink = math.sqrt(pixels / (camera.width * camera.height))
    width, height = (
        max(round(side * shrink / multiple), 3) * multiple for side in (camera.width, camera.height)
    )
    return without_distortion(camera, width, height)


def without_distortion(camera: Camera, width: int, height: int) -> Camera:
    return replace(camera.scaled(width, height), distortion=())


def turned_view(image: Array, source: Camera, target: Camera, target_from_source: Array) -> Array:
    """What `target` sees, given the rotation between the optical frames. Edges are smeared out."""
    if image.shape[1] >= 2 * target.width:  # warping samples, so it would alias
        image = resize(image, image.shape[1] // 2, image.shape[0] // 2)
        return turned_view(image, source, target, target_from_source)
    source, size = source.scaled(image.shape[1], image.shape[0]), (target.width, target.height)
    if any(source.distortion):
        image = cv2.undistort(image, source.matrix, np.array(source.distortion))
    homography = target.matrix @ target_from_source @ cv2.invert(source.matrix)[1]
    return cv2.warpPerspective(image, homography, size, borderMode=cv2.BORDER_REPLICATE)


def dense_inverse_depth(landmarks: Array, camera: Camera, cell: int = 8) -> Array:
    """A smooth inverse depth map between the landmarks, one value for each `cell` of pixels."""
    shape = (math.ceil(camera.height / cell), math.ceil(camera.width / cell))
    rows, columns = (landmarks[:, 1] // cell).astype(int), (landmarks[:, 0] // cell).astype(int)
    typical_sigma = np.median(landmarks[:, 3]) if len(landmarks) else 1.0
    weights = 1 / (1 + (landmarks[:, 3] / (typical_sigma + 1e-6)) ** 2)
    sums = np.zeros((*shape, 2), np.float32)
    np.add.at(sums, (rows, columns), np.column_stack([weights * landmarks[:, 2], weights]))
    # Wider along rows, where depth varies least; the broad kernel fills what the narrow one misses.
    spread: Array = cv2.GaussianBlur(sums, (0, 0), 2.0, sigmaY=1.0)
    spread += 0.02 * cv2.GaussianBlur(sums, (0, 0), 10.0, sigmaY=3.0)
    return np.asarray(spread[..., 0] / (spread[..., 1] + 1e-7))
