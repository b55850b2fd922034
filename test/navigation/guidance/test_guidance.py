import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Fix, Imu, Odometry, Pose
from drone_stack.core.files import shipped
from drone_stack.core.geometry import GRAVITY, rotation
from drone_stack.core.stage import Inbox, step_if_due
from drone_stack.navigation.guidance.nlgl import Nlgl, drag_speed_limit, level_drag
from drone_stack.navigation.guidance.path import Path, path_of
from drone_stack.navigation.guidance.settings import GuidanceSettings
from drone_stack.navigation.guidance.stage import Guidance
from drone_stack.navigation.guidance.tracker import RouteTracker
from drone_stack.perception.locator.route import KEYFRAME_ROW, Route
from drone_stack.pipeline.settings import load_settings

SETTINGS = GuidanceSettings(speed=5)
ZERO = np.zeros(3)


def route_along(points, yaws, speeds=3.0):
    rows = np.zeros(len(points), KEYFRAME_ROW)
    rows["position"], rows["yaw"], rows["speed"], rows["place"] = (
        points,
        yaws,
        speeds,
        range(len(rows)),
    )
    return Route(Camera.from_fov(64, 48, 1.5), rows, [], 1.5)


def loop(radius=20.0):
    angles = np.linspace(0, math.tau, 85)
    return radius * np.column_stack([np.sin(angles), 1 - np.cos(angles), 0 * angles]), angles


def test_speed_follows_curvature_and_brakes_for_the_end():
    path = Path(*loop(radius=10))
    limits = path.speed_limits(acceleration=2.5, yaw_rate=10)
    assert limits[40] == pytest.approx(math.sqrt(2.5 * 10), rel=0.01)
    assert limits[-3] == pytest.approx(math.sqrt(2 * 2.5 * (path.length - path.along[-3])))
    assert path.speed_limits(2.5, yaw_rate=0.2)[40] == pytest.approx(0.2 * 10, rel=0.01)


def test_looking_round_in_a_hover_is_no_part_of_the_path():
    xs = [0, 1.5, 3, 3.1, 3.05, 2.9, 3.1, 4.5, 6, 7.5]
    yaws, speeds = [0, 0, 0, 0.5, 1, -1, 0, 0, 0, 0], [0, 3, 3, 0.1, 0.1, 0.1, 0.1, 3, 3, 3]
    path, along = path_of(route_along(np.outer(xs, (1, 0, 0)), yaws, speeds))
    assert (path.length, path.yaw(3.1)) == pytest.approx((7.5, 0))
    assert (np.diff(along) >= 0).all()


def test_overshooting_and_backing_up_is_left_out_but_corners_and_u_turns_stay():
    def length(xs, ys):
        return path_of(route_along(np.column_stack([xs, ys, 0 * np.array(ys)]), 0.0))[0].length

    assert length([0, 1.5, 3, 4.5, 3.4, 2.5, 3.6, 5, 6.5, 8], [0] * 10) == pytest.approx(8)
    assert length([0, 1.5, 3, 4.5, 4.5, 4.5, 4.5], [0, 0, 0, 0, 1.5, 3, 4.5]) == pytest.approx(9)
    there_and_back = [*np.arange(0, 30, 1.5), *np.arange(30, -1, -1.5)]
    assert length(there_and_back, [0] * 41) == pytest.approx(54)  # less two keyframes of its tip


@given(st.floats(-3, 3), st.floats(-3, 3), st.sampled_from(["nlgl", "nlgl-x"]))
def test_the_law_heads_back_to_the_line(left, up, law):
    path = Path(np.outer(np.arange(0, 60, 1.5), (1, 0, 0)), np.zeros(40))
    guidance = Nlgl(path, GuidanceSettings(law=law), 1.5)
    velocity, yaw_rate = guidance.steer(Pose(0, np.array([10, left, up]), 0.2), 10, 4, 4, ZERO)
    assert np.linalg.norm(velocity) == pytest.approx(4, abs=0.1)
    assert velocity[0] > 0 >= velocity[1:] @ (left, up)
    assert yaw_rate < 0


@pytest.mark.parametrize("delay_ticks", [4, 5, 6])
def test_indoors_a_change_of_drift_moves_a_late_vehicle_little_and_dies_out(delay_ticks):
    def offsets(settings):
        path = Path(np.outer(np.arange(0, 20, 0.25), (1, 0, 0)), np.zeros(80))
        law, sent = Nlgl(path, settings, 0.25), [ZERO] * delay_ticks
        position, velocity, track = ZERO, ZERO, []
        for _ in range(200):
            pose = Pose(0, 0.7 * position, 0.0)  # its odometry, and so its route, reads short
            sent.append(law.steer(pose, pose.position[0], 0.4, 0.28, ZERO)[0])
            velocity = velocity + 0.3 * (sent.pop(0) + np.array([0, 0.1, 0]) - velocity)
            position = position + 0.1 * velocity
            track.append(abs(position[1]))
        return np.array(track)

    hall = load_settings(shipped("config", "sim_hall.yaml")).guidance
    tight, usual = offsets(hall), offsets(hall.model_copy(update={"lookahead_share": 1.0}))
    assert tight.max() < 0.9 * usual.max()
    assert tight[-50:].max() < 0.01


@given(st.floats(-20, 20), st.floats(-20, 20))
def test_drag_is_read_from_the_imu_and_limits_the_speed(wind_x, wind_y):
    def drag_at(speed):
        airflow = np.array([wind_x - speed, wind_y, 0])
        return 0.5 * 1.225 * SETTINGS.drag_area_per_kg * np.linalg.norm(airflow) * airflow

    attitude, ahead = rotation(0.2, -0.3, 1.0), np.array([1.0, 0, 0])
    felt = drag_at(3) @ attitude + (0, 0, 11)
    drag = level_drag(Imu(0, attitude, ZERO, felt), attitude)
    assert drag == pytest.approx(drag_at(3), abs=1e-9)
    limit = drag_speed_limit(drag, 3 * ahead, ahead, SETTINGS)
    tilt = math.degrees(math.atan(np.linalg.norm(drag_at(limit)) / GRAVITY))
    assert tilt == pytest.approx(SETTINGS.drag_tilt_deg, abs=0.01)


class Hovering:
    """Guidance on a loop, for a drone that stays at its start."""

    def __init__(self):
        self.stage, self.inbox, self.now = Guidance(route_along(*loop()), SETTINGS), Inbox(), 0.0

    def after(self, seconds, keyframe, sigma=0.05):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.inbox.put(topics.ODOMETRY, Odometry(self.now, ZERO, np.eye(3), ZERO))
            covariance = np.diag([sigma] * 3 + [0.01]) ** 2
            self.inbox.put(topics.FIX, Fix(self.now, keyframe, covariance=covariance))
            sent = dict(step_if_due(self.stage, self.now, self.inbox))
        speed = np.linalg.norm(sent[topics.GUIDANCE_COMMAND].velocity)
        return sent[topics.GUIDANCE_STATUS].state, speed


def test_speed_falls_with_the_age_of_the_fix_until_the_route_is_lost():
    drone = Hovering()
    assert drone.after(1, None) == ("lost", 0)
    assert drone.after(5, 0) == ("working", pytest.approx(5, abs=0.3))
    assert drone.after(0.8, None) == ("working", pytest.approx(2.4, abs=0.5))
    assert drone.after(0.6, None) == ("lost", 0)


def test_an_ageing_fix_cuts_a_speed_that_was_already_low():
    drone = Hovering()
    slowed = drone.after(8, 0, sigma=1.2)[1]
    assert drone.after(0.4, None)[1] < 0.95 * slowed


def test_vague_fixes_slow_it_and_vaguer_ones_stop_it():
    state, speed = Hovering().after(8, 0, sigma=1.2)
    assert state == "working" and 1 < speed < 4.5
    assert Hovering().after(8, 0, sigma=5) == ("lost", 0)


def test_a_vague_first_fix_does_not_shut_out_the_right_place():
    drone = Hovering()
    drone.after(1, 40, sigma=2.5)
    assert drone.after(1, 0)[0] == "working"


def test_vague_fixes_are_followed_to_the_very_end():
    route = route_along(np.outer(np.arange(0, 45, 1.5), (1, 0, 0)), 0.0)
    tracker = RouteTracker(route)
    for keyframe, position in enumerate(route.keyframes["position"]):
        odometry = Pose(keyframe / 2, position, 0.0)
        tracker.fuse(Fix(odometry.stamp, keyframe, covariance=np.eye(4)), odometry)
        tracker.advance(odometry)
    assert tracker.last_fix_stamp == odometry.stamp


def test_a_flight_does_not_begin_at_the_end_of_a_loop():
    drone = Hovering()
    assert drone.after(2, 83) == ("lost", 0)
    assert drone.after(1, 0)[0] == "working"


@pytest.mark.parametrize("keyframe", [84, 40, 999])
def test_it_never_jumps_to_the_end_of_a_loop_or_a_look_alike(keyframe):
    drone = Hovering()
    drone.after(1, 0)
    assert drone.after(3, keyframe) == ("lost", 0)
