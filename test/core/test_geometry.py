import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from drone_stack.core import geometry
from drone_stack.core.camera import Camera, body_from_optical, resize
from drone_stack.core.data import Imu, Odometry, Pose
from drone_stack.core.odometry_log import OdometryLog, moved

angles = st.tuples(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))


@given(angles)
def test_rotations_agree_with_scipy(euler):
    expected, matrix = Rotation.from_euler("xyz", euler), geometry.rotation(*euler)
    assert matrix == pytest.approx(expected.as_matrix(), abs=1e-9)
    assert geometry.euler_angles(matrix) == pytest.approx(euler, abs=1e-7)
    wxyz = geometry.wxyz_from_rotation(matrix)
    assert abs(wxyz @ expected.as_quat(scalar_first=True)) == pytest.approx(1)
    assert geometry.rotation_from_wxyz(3 * wxyz) == pytest.approx(matrix, abs=1e-7)


@given(st.floats(-100, 100))
def test_a_wrapped_angle_points_the_same_way(angle):
    wrapped = geometry.wrap_angle(angle)
    assert abs(wrapped) <= math.pi
    assert np.exp(1j * wrapped) == pytest.approx(np.exp(1j * angle))


def test_left_is_left_in_both_cameras():
    camera = Camera.from_fov(320, 240, math.pi / 2)
    ((x, y),) = camera.project(np.array([[10.0, 5.0, 0.0]]) @ body_from_optical(0))
    assert (x, y) == pytest.approx((79.5, 119.5))
    ((x, y),) = camera.project(np.array([[2.5, 5.0, -10.0]]) @ body_from_optical(math.pi / 2))
    assert (x, y) == pytest.approx((79.5, 79.5))


@given(st.floats(-0.6, 0.6), st.floats(-0.4, 0.4), st.sampled_from([(), (-0.1, 0.02, 0, 0, 0)]))
def test_rays_undo_projection(x, y, distortion):
    camera = Camera(320, 240, 250, 245, 158, 121, distortion)
    assert camera.rays(camera.project(np.array([[x, y, 1]])))[0] == pytest.approx(
        [x, y, 1], abs=1e-4
    )


def test_a_scaled_camera_sees_a_spot_where_the_resized_image_has_it():
    camera, image = Camera.from_fov(640, 480, 1.2), np.zeros((480, 640), np.uint8)
    cv2.circle(image, (500, 100), 20, 255, cv2.FILLED)
    moments = cv2.moments(resize(image, 100, 80))
    expected = camera.scaled(100, 80).project(camera.rays(np.array([[500.0, 100.0]])))[0]
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(
        expected, abs=0.1
    )


def odometry(stamp, x, yaw=0.0, roll=0.0):
    return Odometry(stamp, np.array([x, 0, 0]), geometry.rotation(roll, 0, yaw), np.zeros(3))


def test_the_log_interpolates_across_the_half_turn_and_knows_its_gaps():
    log = OdometryLog()
    log.add([odometry(1.0, 0, 3.1), odometry(1.1, math.nan), odometry(1.2, 2, -3.1)])
    pose = log.pose_at(1.1)
    assert (pose.position[0], abs(pose.yaw)) == pytest.approx((1, math.pi))
    assert log.pose_at(2.0) is None


def test_tilt_comes_from_the_imu_where_it_has_one():
    log, zero = OdometryLog(), np.zeros(3)
    log.add([odometry(1, 0, roll=0.1)], [Imu(1, None, zero, zero)])
    assert log.tilt_at(1) == pytest.approx(geometry.rotation(0.1))
    log.add([], [Imu(1.05, geometry.rotation(0.3, 0, 2.0), zero, zero)])
    assert log.tilt_at(1) == pytest.approx(geometry.rotation(0.3))


def test_motion_is_carried_from_one_frame_into_another():
    before, after = Pose(0, np.zeros(3), 0), Pose(1, np.array([2.0, 0, 1]), 0.5)
    pose = moved(Pose(0, np.array([5.0, 5, 0]), math.pi / 2), before, after)
    assert (*pose.position, pose.yaw) == pytest.approx((5, 7, 1, math.pi / 2 + 0.5))
