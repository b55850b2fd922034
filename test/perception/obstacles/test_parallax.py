"""A poster in front of a far backdrop, drawn here by similar triangles alone."""

import math

import cv2
import numpy as np
import pytest

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.perception.obstacles.parallax import depth_of, surfaces
from drone_stack.perception.obstacles.views import STRIP, Strip, View

CAMERA, RANGE_M, HALF_M = Camera.from_fov(320, 240, math.pi / 2), 14.0, 1.0
RNG = np.random.default_rng(0)
BACKDROP, POSTER = (
    cv2.resize(RNG.integers(30, 255, (n, n, 3), np.uint8), size)
    for n, size in ((50, (320, 240)), (8, (200, 200)))
)


def view_from(x, poster_x):
    scale = CAMERA.fx * HALF_M / (poster_x - x) / 100
    place = np.array([[scale, 0, CAMERA.cx - 99.5 * scale], [0, scale, CAMERA.cy - 99.5 * scale]])
    image = cv2.warpAffine(
        POSTER, place, (320, 240), BACKDROP.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    return View.of(image, CAMERA, np.array([x, 0, 0.0]), LEVEL_FROM_OPTICAL)


def approach(depth_m):
    now, *earlier = (view_from(-0.5 * n, depth_m) for n in range(12))
    rows, columns = np.indices((STRIP.height, STRIP.width))
    half_px = STRIP.fx * HALF_M / depth_m
    mask = (abs(rows - STRIP.cy) < half_px) & (abs(columns - STRIP.cx) < half_px)
    return Strip.towards(now, np.array([7.0, 0, 0])), mask.astype(np.uint8), earlier


@pytest.mark.parametrize("depth_m", [3.0, 6.0, 11.0])
def test_looming_gives_the_depth_of_a_thing_dead_ahead(depth_m):
    strip, mask, earlier = approach(depth_m)
    measured, doubt, nearest = depth_of(strip, mask, earlier, 7.0, RANGE_M)
    assert nearest <= measured
    assert 0.8 * depth_m < measured < 1.1 * depth_m  # it may err, but on the near side
    assert abs(math.log(measured / depth_m)) / 2 < doubt < 0.3


def test_without_motion_there_is_no_depth():
    strip, mask, _ = approach(6.0)
    assert depth_of(strip, mask, [strip.view] * 5, 7.0, RANGE_M) is None
    assert not len(surfaces(strip, [], RANGE_M))


def test_surfaces_lie_on_the_poster_and_not_on_the_backdrop():
    strip, _, earlier = approach(6.0)
    points = surfaces(strip, earlier, RANGE_M)
    on_it = (abs(points[:, 0] - 6) < 1) & (abs(points[:, 1:]) < HALF_M + 0.3).all(axis=1)
    assert len(points) > 50 and on_it.mean() > 0.95
