import math

import numpy as np
import pytest

from drone_stack.core.data import Pose
from drone_stack.core.geometry import rotation
from drone_stack.navigation.guidance.filter import BIAS, RouteFilter

NOISE = np.diag([0.1, 0.1, 0.1, 0.01]) ** 2
SPEED, RADIUS = 5.0, 30.0


def truth(time, shift=0.0):
    angle = SPEED * time / RADIUS
    return Pose(
        time, np.array([RADIUS * math.sin(angle), shift - RADIUS * math.cos(angle), 0]), angle
    )


def odometry(time):
    """In a frame of its own, 5% long and sinking."""
    true = truth(time)
    return Pose(
        time, rotation(yaw=1.0) @ true.position * 1.05 + (7, 0, -0.1 * time), true.yaw + 1.0
    )


def settled(until=20.0):
    rng, filter_ = np.random.default_rng(0), RouteFilter()
    for time in np.arange(0, until, 0.1):
        true = truth(time)
        seen = Pose(time, true.position + rng.normal(0, 0.1, 3), true.yaw + rng.normal(0, 0.01))
        filter_.fuse(seen, NOISE, odometry(time))
    return filter_


def test_a_late_fix_counts_at_its_capture_time():
    now = settled().estimate.carried_to(odometry(20.3))
    assert now.pose.position == pytest.approx(truth(20.3).position, abs=0.12)
    assert now.state[BIAS][2] == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize(("measured", "believed"), [(False, True), (True, False)])
def test_a_measured_height_outweighs_fixes_that_miss_a_climb(measured, believed):
    filter_, vague = RouteFilter(measured), NOISE + np.diag([0, 0, 0.1, 0])
    for time in np.arange(0, 13, 0.1):
        true, climbed = truth(time), 0.1 * max(time - 10, 0)
        filter_.fuse(true, vague, Pose(time, true.position + np.array([0, 0, climbed]), true.yaw))
    assert (filter_.estimate.pose.position[2] < 0.12) == believed


def test_coasting_stays_within_the_growing_doubt():
    estimate = settled().estimate
    later = estimate.carried_to(odometry(22))
    assert later.position_sigma_m > 2 * estimate.position_sigma_m
    assert math.dist(later.pose.position, truth(22).position) < 3 * later.position_sigma_m


@pytest.mark.parametrize("shifts", [[3.0], [3.0, -3.0, 5.0, -6.0], [math.nan] * 5])
def test_outliers_are_ignored(shifts):
    filter_ = settled()
    before = filter_.estimate
    for step, shift in enumerate(shifts):
        time = 20 + step / 10
        assert not filter_.fuse(truth(time, shift), NOISE, odometry(time))
    assert filter_.estimate is before


def test_fixes_that_agree_on_a_push_take_over():
    filter_ = settled()
    taken = [filter_.fuse(truth(time, 3), NOISE, odometry(time)) for time in (20, 20.1, 20.2)]
    assert taken == [False, False, True]
    assert filter_.estimate.pose.position == pytest.approx(truth(20.2, 3).position, abs=0.1)
