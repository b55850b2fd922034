"""Clear distance, from depth images to labels and from predictions to sectors.

A network sees no focal length, so it predicts *room*: half the width of the view, in metres, at
the depth of the nearest obstacle in each vertical strip of the image. That is the same for any
lens that gives the same picture. The camera's calibration turns it back into a distance.
"""

import math

import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.data import Clearance
from drone_stack.core.geometry import Array

STRIPS = 16
ROOM_COLUMNS = tuple(f"room_{strip}" for strip in range(STRIPS))  # in a table of labels
MAX_ROOM_M = 10.0
BAND_M = 0.3  # what lies further above or below the camera is flown past


def _half_width(camera: Camera) -> float:
    return math.tan(camera.horizontal_fov_rad / 2)


def _level_points(depth: Array, camera: Camera, tilt: Array) -> Array:
    """Each pixel of a depth image (metres along the optical axis) in the level frame."""
    rows, columns = np.indices(depth.shape)
    rays = camera.rays(np.column_stack([columns.ravel(), rows.ravel()]))
    points = rays * depth.reshape(-1, 1) @ (tilt @ LEVEL_FROM_OPTICAL).T
    return np.asarray(points.reshape(*depth.shape, 3))


def room_from_depth(depth: Array, camera: Camera, tilt: Array) -> Array:
    """The label for a frame. `tilt` is `level_from_body`, and the width a multiple of STRIPS."""
    in_the_way = np.abs(_level_points(depth, camera, tilt)[..., 2]) < BAND_M
    nearest = np.where(in_the_way, depth, np.inf).min(axis=0).reshape(STRIPS, -1).min(axis=1)
    return np.asarray(np.minimum(nearest * _half_width(camera), MAX_ROOM_M))


def clearance_from_room(stamp: float, room: Array, camera: Camera, tilt: Array) -> Clearance:
    """Level distances in equal sectors, each as near as the nearest strip that falls in it."""
    fine = np.repeat(room, 4)[::-1]  # several rays a strip, so that no sector is left empty
    columns = (np.arange(len(fine))[::-1] + 0.5) * camera.width / len(fine) - 0.5
    rays = camera.rays(np.column_stack([columns, np.full(len(fine), camera.cy)]))
    # Each ray slides along its column to the horizon, where what is in the way lies.
    level_from_optical = tilt @ LEVEL_FROM_OPTICAL
    up = level_from_optical[2]
    rays[:, 1] -= rays @ up / min(up[1], -0.5)
    points = rays @ level_from_optical.T * (fine / _half_width(camera))[:, None]
    bearings = np.arctan2(points[:, 1], points[:, 0])
    edges = np.linspace(bearings[0], bearings[-1], len(room) + 1)
    starts = np.searchsorted(bearings, edges[:-1])
    distances = np.minimum.reduceat(np.hypot(points[:, 0], points[:, 1]), starts)
    centres = (edges[:-1] + edges[1:]) / 2
    return Clearance(stamp, float(centres[0]), float(centres[-1]), distances)


def bearings_of(clearance: Clearance) -> Array:
    sectors = len(clearance.distances_m)
    return np.linspace(clearance.first_bearing_rad, clearance.last_bearing_rad, sectors)
