import math

import cv2
import numpy as np
import pytest

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.geometry import rotation
from drone_stack.perception.steering.parallax import Parallax, View

CAMERA = Camera.from_fov(320, 240, math.pi / 2)
RAYS = CAMERA.rays(np.indices((320, 240)).T.reshape(-1, 2))
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8), (512, 512))
ROOM = np.array([3.5, 1.2, 1.2])  # half sizes


def picture(position, world_from_optical):
    """The inside of a textured box, by casting rays."""
    rays = RAYS @ world_from_optical.T + 1e-9
    reach = ((np.sign(rays) * ROOM - position) / rays).min(axis=1, keepdims=True)
    x, y, z = (100 * (position + reach * rays)).astype(np.float32).T.reshape(3, 240, 320)
    return cv2.remap(TEXTURE, x + y, z + y / 2, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def fly(speed, drift, frames=22):
    parallax = Parallax()
    for now in np.arange(frames) / 10:
        position = np.array([speed * now, 0, 0])
        attitude = rotation(0.02, 0.05, 0.2 * math.sin(3 * now)) @ LEVEL_FROM_OPTICAL
        view = View(now, position + np.array(drift) * now, attitude)
        points = parallax.add(picture(position, attitude), CAMERA, view)
    return position + points, parallax


@pytest.mark.parametrize("sideways", [0.1, -0.1])
def test_it_finds_the_walls_and_the_drift_of_the_odometry(sideways):
    points, parallax = fly(0.8, (0, sideways, 0))
    assert parallax.drift.velocity[1] == pytest.approx(sideways, abs=0.025)
    assert len(points) > 40
    assert np.quantile(np.abs((np.abs(points) - ROOM).max(axis=1)), 0.9) < 0.15


def test_turning_on_the_spot_measures_nothing_whatever_odometry_claims():
    assert len(fly(0.0, (0, 0.1, 0), frames=10)[0]) == 0


def test_nothing_is_measured_across_a_gap_in_time_or_in_a_blank_frame():
    _, parallax = fly(0.8, (0, 0, 0), frames=8)
    image = picture(np.array([0.7, 0, 0]), LEVEL_FROM_OPTICAL)
    for stamp, frame in [(5.0, image), (1.0, image), *((1 + n / 10, 0 * image) for n in range(9))]:
        view = View(stamp, np.array([stamp, 0, 0]), LEVEL_FROM_OPTICAL)
        assert len(parallax.add(frame, CAMERA, view)) == 0
