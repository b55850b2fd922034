import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.geometry import rotation
from drone_stack.perception.steering.clearance import (
    MAX_ROOM_M,
    STRIPS,
    bearings_of,
    clearance_from_room,
    room_from_depth,
)

LEVEL = np.eye(3)


def obstacle_points(clearance):
    """Where each sector ends, (n, 2) in the level frame."""
    bearings = bearings_of(clearance)
    return (np.array([np.cos(bearings), np.sin(bearings)]) * clearance.distances_m).T


def depth_of_plane(camera, tilt, axis, offset):
    pixels = np.indices((camera.width, camera.height)).T.reshape(-1, 2)
    towards = (camera.rays(pixels) @ (tilt @ LEVEL_FROM_OPTICAL).T)[:, axis] / offset
    return 1 / np.maximum(towards, 1e-3).reshape(camera.height, camera.width)


@given(st.floats(50, 100), st.floats(0.8, 5), st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_a_wall_ahead_comes_back_at_its_distance_for_any_lens_and_tilt(fov, metres, roll, pitch):
    camera, tilt = Camera.from_fov(64, 48, math.radians(fov)), rotation(roll, pitch)
    room = room_from_depth(depth_of_plane(camera, tilt, 0, metres), camera, tilt)
    ahead = obstacle_points(clearance_from_room(0.0, room, camera, tilt))[:, 0]
    assert (ahead <= 1.01 * metres).all()
    assert (ahead >= 0.85 * metres - 0.05).all()


def test_the_floor_is_no_obstacle():
    camera, tilt = Camera.from_fov(64, 48, math.pi / 2), rotation(pitch=0.3)
    assert (
        room_from_depth(depth_of_plane(camera, tilt, 2, -1.0), camera, tilt) == MAX_ROOM_M
    ).all()


@given(st.integers(0, STRIPS - 1), st.floats(50, 120))
def test_no_near_strip_is_lost_and_the_left_of_the_image_is_a_positive_bearing(strip, fov):
    camera, room = Camera.from_fov(320, 240, math.radians(fov)), np.full(STRIPS, 10.0)
    room[strip] = 1.0
    clearance = clearance_from_room(0.0, room, camera, LEVEL)
    x, y = obstacle_points(clearance)[clearance.distances_m.argmin()]
    assert x == pytest.approx(1 / math.tan(math.radians(fov) / 2), rel=0.1)
    assert y == pytest.approx(1 - (2 * strip + 1) / STRIPS, abs=0.15)
