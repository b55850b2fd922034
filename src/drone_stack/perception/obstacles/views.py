"""Frames with their poses, and the level strip along the way ahead in which they are compared."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import ideal_camera, turned_view

FRAME_PIXELS = 320 * 240
STRIP = Camera(192, 64, 160.0, 160.0, 95.5, 31.5)  # 62° by 23°
IN_FRAME_RAD = math.radians(15)  # of a strip, to each side of its middle


@dataclass(frozen=True)
class View:
    """A frame without distortion, rain or small flakes, and where it was taken."""

    image: Array
    camera: Camera
    position: Array
    map_from_optical: Array

    @classmethod
    def of(cls, image: Array, camera: Camera, position: Array, map_from_optical: Array) -> "View":
        ideal = ideal_camera(camera, min(FRAME_PIXELS, camera.width * camera.height))
        if ideal != camera:
            image = turned_view(image, camera, ideal, np.eye(3))
        return cls(cv2.medianBlur(image, 3), ideal, position, map_from_optical)

    @classmethod
    def of_keyframe(cls, route: Route, index: int) -> "View":
        row = route.keyframes[index]
        attitude = rotation(yaw=row["yaw"]) @ route.level_from_optical(index)
        return cls.of(route.image(index), route.camera, row["position"], attitude)

    def sees(self, points: Array) -> Array:
        return _in_view(self.camera, (points - self.position) @ self.map_from_optical)


@dataclass(frozen=True)
class Strip:
    """The camera STRIP, standing level where `view` was taken."""

    view: View
    map_from_strip: Array

    @classmethod
    def towards(cls, view: View, point: Array) -> "Strip":
        """In a tight bend `point` is out of view, and the strip turns only as far as it can."""
        x, y, z = point - view.position
        heading = math.atan2(view.map_from_optical[1, 2], view.map_from_optical[0, 2])
        furthest = max(view.camera.horizontal_fov_rad / 2 - IN_FRAME_RAD, 0.0)
        turn = min(max(wrap_angle(math.atan2(y, x) - heading), -furthest), furthest)
        aim = rotation(pitch=-math.atan2(z, math.hypot(x, y)), yaw=heading + turn)
        return cls(view, aim @ LEVEL_FROM_OPTICAL)

    @cached_property
    def _map_from_pixel(self) -> Array:
        return np.asarray(self.map_from_strip @ np.linalg.inv(STRIP.matrix))

    @cached_property
    def image(self) -> Array:
        """Black where the frame does not reach."""
        return self.seen_by(self.view, math.inf)

    def homography(self, source: View, depth_m: float) -> Array:
        """From the strip's pixels to `source`'s, for what lies at this depth."""
        plane = self._map_from_pixel.copy()
        plane[:, 2] += (self.view.position - source.position) / depth_m
        return np.asarray(source.camera.matrix @ source.map_from_optical.T @ plane)

    def seen_by(self, source: View, depth_m: float) -> Array:
        size, flags = (STRIP.width, STRIP.height), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(
            source.image, self.homography(source, depth_m), size, flags=flags
        )

    def points(self, pixels: Array, depths_m: Array | float) -> Array:
        rays = np.column_stack([pixels, np.ones(len(pixels))]) @ self._map_from_pixel.T
        return np.asarray(self.view.position + rays * np.reshape(depths_m, (-1, 1)))

    def local(self, points: Array) -> Array:
        return np.asarray((points - self.view.position) @ self.map_from_strip)

    def sees(self, points: Array) -> Array:
        return np.asarray(_in_view(STRIP, self.local(points)) & self.view.sees(points))


def _in_view(camera: Camera, optical: Array) -> Array:
    ahead = optical[:, 2] > 1e-6
    return np.asarray(ahead & camera.contains(camera.project(np.where(ahead[:, None], optical, 1))))
