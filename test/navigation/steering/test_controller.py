import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.data import Clearance
from drone_stack.navigation.steering.controller import Controller, SteeringSettings, stoppable_speed
from drone_stack.navigation.steering.memory import Place, Surroundings, free_runs
from drone_stack.perception.steering.judgement import Judgement

SETTINGS = SteeringSettings()
ORIGIN = Place(np.zeros(2), 0.0)


def judged(yaw_rate=0.0, collision=0.0):
    return Judgement("forward", yaw_rate, collision, 0.5)


def sectors(distances, stamp=0.0):
    return Clearance(stamp, -0.74, 0.74, np.broadcast_to(distances, 16).astype(float))


def first_command(judgement, clearance=None):
    return Controller(SETTINGS, 0.0).command(0.0, judgement, clearance, ORIGIN, ORIGIN)


def test_speed_falls_with_risk():
    speeds = [first_command(judged(collision=risk)).velocity[0] for risk in (0, 0.3, 0.6, 1)]
    assert speeds == pytest.approx([1.5, 1.05, 0.6, 0])


def test_a_turn_made_since_the_frame_is_not_made_again():
    turned = Place(np.zeros(2), 0.4)
    command = Controller(SETTINGS, 0.0).command(0.0, judged(0.6), None, ORIGIN, turned)
    assert command.yaw_rate == pytest.approx(0)


def test_clearance_overrules_steering_that_leads_into_a_wall():
    right_side_shut = sectors([0.9] * 9 + [6.0] * 7)
    assert first_command(judged(yaw_rate=-0.1), right_side_shut).yaw_rate > 0.2


@given(st.floats(0, 20), st.floats(0, 2), st.floats(0.5, 5))
def test_the_stoppable_speed_uses_up_the_run(run, reaction, braking):
    speed = stoppable_speed(run, reaction, braking)
    assert speed * reaction + speed**2 / (2 * braking) == pytest.approx(run, abs=1e-9)


@given(st.floats(-9, 9), st.floats(0, 1), st.lists(st.floats(0.05, 10), min_size=16, max_size=16))
def test_commands_keep_to_their_limits(yaw_rate, risk, distances):
    command = first_command(judged(yaw_rate, risk), sectors(distances))
    assert np.linalg.norm(command.velocity) <= SETTINGS.speed + 1e-9
    assert abs(command.yaw_rate) <= SETTINGS.max_yaw_rate
    assert command.velocity[0] <= stoppable_speed(max(distances), 0.5, 2.0)


@given(st.floats(0.5, 3), st.floats(-math.pi, math.pi), st.floats(-1.5, 1.5))
def test_free_runs_agree_with_stepping_a_disc_along(distance, angle, bearing):
    point = distance * np.array([math.cos(angle), math.sin(angle)])
    steps = np.arange(0, 4.001, 0.002)
    gaps = np.hypot(steps * math.cos(bearing) - point[0], steps * math.sin(bearing) - point[1])
    expected = steps[gaps < 0.3].min(initial=4.0)
    assert free_runs(point[None], np.array([bearing]), 0.3)[0] == pytest.approx(expected, abs=0.01)


def test_what_has_left_the_view_is_remembered_for_a_while():
    memory, turned_left = Surroundings(), Place(np.zeros(2), math.pi / 2)
    memory.add(sectors(1.0), ORIGIN)
    memory.add(sectors(9.0, stamp=1.0), turned_left)
    assert (memory.around(turned_left)[:, 1] < 0).tolist() == [True] * 16
    memory.add(sectors(9.0, stamp=5.0), turned_left)
    assert len(memory.around(turned_left)) == 0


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
