import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.data import Clearance
from drone_stack.navigation.braking import stoppable_speed
from drone_stack.navigation.steering.controller import Controller
from drone_stack.navigation.steering.floor_plan import Place
from drone_stack.navigation.steering.navigator import Sight, free_runs
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.steering.judgement import Judgement

SETTINGS = SteeringSettings()
ORIGIN = Place(np.zeros(2), 0.0)


def judged(yaw_rate=0.0, collision=0.0):
    return Judgement("forward", yaw_rate, collision, 0.5)


def sectors(distances, drift=(0.0, 0.0)):
    clearance = Clearance(0.0, -0.74, 0.74, np.broadcast_to(distances, 16).astype(float))
    return Sight(clearance, np.empty((0, 3)), np.array(drift))


def settled_command(judgement, sight=None):
    controller = Controller(SETTINGS, 0.0)
    return [controller.command(n / 10, judgement, sight, ORIGIN, ORIGIN) for n in range(7)][-1]


@pytest.mark.parametrize(("sight", "least"), [(None, 0), (sectors(9.0), SETTINGS.creep_speed)])
def test_speed_falls_with_risk(sight, least):
    commands = [settled_command(judged(collision=risk), sight) for risk in (0, 0.3, 0.6, 1)]
    speeds = [command.velocity[0] for command in commands]
    assert speeds == pytest.approx([1.5, 1.05, 0.6, least], rel=0.05)


@pytest.mark.parametrize("yaw_rate", [0.8, -0.8])
def test_in_the_open_it_goes_where_the_model_steers(yaw_rate):
    assert settled_command(judged(yaw_rate), sectors(9.0)).yaw_rate / yaw_rate > 0.5


def test_it_flies_against_the_drift():
    facing_left = Place(np.zeros(2), math.pi / 2)
    plain, drifting = (
        Controller(SETTINGS, 0.0).command(0.0, judged(), sectors(9.0, (x, 0)), *[facing_left] * 2)
        for x in (0, 0.05)
    )
    assert drifting.velocity - plain.velocity == pytest.approx([0, -0.05, 0])


def test_a_turn_made_since_the_frame_is_not_made_again():
    turned = Place(np.zeros(2), 0.4)
    command = Controller(SETTINGS, 0.0).command(0.0, judged(0.6), None, ORIGIN, turned)
    assert command.yaw_rate == pytest.approx(0)


def test_clearance_overrules_steering_that_leads_into_a_wall():
    right_side_shut = sectors([0.9] * 9 + [6.0] * 7)
    assert settled_command(judged(yaw_rate=-0.1), right_side_shut).yaw_rate > 0.2


@given(st.floats(-9, 9), st.floats(0, 1), st.lists(st.floats(0.05, 10), min_size=16, max_size=16))
def test_commands_keep_to_their_limits(yaw_rate, risk, distances):
    command = settled_command(judged(yaw_rate, risk), sectors(distances))
    assert np.linalg.norm(command.velocity) <= SETTINGS.speed + 1e-9
    assert abs(command.yaw_rate) <= SETTINGS.max_yaw_rate
    assert command.velocity[0] <= stoppable_speed(max(distances), 0.5, 2.0)


@given(st.floats(0.5, 3), st.floats(-math.pi, math.pi), st.floats(-1.5, 1.5))
def test_free_runs_agree_with_stepping_a_disc_along(distance, angle, bearing):
    point = distance * np.array([math.cos(angle), math.sin(angle)])
    steps = np.arange(0, 3.001, 0.002)
    gaps = np.hypot(steps * math.cos(bearing) - point[0], steps * math.sin(bearing) - point[1])
    expected = steps[gaps < 0.3].min(initial=3.0)
    assert free_runs(point[None], np.array([bearing]), 0.3)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("wall_m", [1.0, 9.0])
def test_a_blank_frame_means_a_turn_only_where_a_wall_is_known_to_be_ahead(wall_m):
    controller = Controller(SETTINGS, 0.0)
    for tick in range(7):
        controller.command(tick / 10, judged(), sectors(wall_m), ORIGIN, ORIGIN)
    command = controller.blind_command(0.7, ORIGIN)
    if wall_m > 1:
        assert command is None
    else:
        assert abs(command.yaw_rate) > 1
        assert command.velocity[0] <= 0


def turn_on_the_spot(way_out):
    controller, yaw, rates = Controller(SETTINGS, 0.0), 0.0, []
    for tick in range(200):
        free = way_out is not None and math.cos(yaw - way_out) > 0.95
        here, dither = Place(np.zeros(2), yaw), 0.3 * (-1) ** tick * (not free)
        command = controller.command(tick / 10, judged(dither, float(not free)), None, here, here)
        if command.velocity[0] > 0 or controller.stuck(tick / 10):
            return controller.stuck(tick / 10), yaw, rates
        rates += [command.yaw_rate] * (controller.activity == "turning out")
        yaw += command.yaw_rate / 10
    raise AssertionError("it neither left nor gave up")


def test_in_a_dead_end_it_tries_one_side_then_turns_until_the_way_is_free():
    stuck, yaw, rates = turn_on_the_spot(way_out=math.pi)
    assert stuck is None
    assert math.cos(yaw) < -0.9
    assert np.count_nonzero(np.diff(np.sign(rates))) == 1


def test_with_no_way_out_it_reports_being_stuck():
    assert "no way out" in turn_on_the_spot(way_out=None)[0]


def test_flying_in_circles_is_being_stuck():
    controller = Controller(SETTINGS, 0.0)
    for now in np.arange(0, 60, 0.1):
        here = Place(1.5 * np.array([math.cos(now), math.sin(now)]), now + math.pi / 2)
        controller.command(now, judged(1.0), None, here, here)
        assert now > 45 or controller.stuck(now) is None
    assert "no new ground" in controller.stuck(60.0)
