"""The controller in flat worlds of rectangles (x0, y0, x1, y1), seen without error."""

import math

import numpy as np
import pytest

from drone_stack.core.data import Clearance
from drone_stack.navigation.steering.controller import Controller
from drone_stack.navigation.steering.floor_plan import FloorPlan, Place
from drone_stack.navigation.steering.navigator import Sight
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.steering.judgement import Judgement

BEARINGS = np.linspace(-0.74, 0.74, 16)
ORIGIN = Place(np.zeros(2), 0.0)


def inside(x, y, rooms):
    return np.any([(x > a) & (y > b) & (x < c) & (y < d) for a, b, c, d in rooms], axis=0)


def view(place, rooms):
    reach, angles = np.arange(0.05, 8, 0.05)[:, None], place.yaw + BEARINGS
    x, y = place.position[0] + reach * np.cos(angles), place.position[1] + reach * np.sin(angles)
    free = inside(x, y, rooms)
    free[-1] = False
    return Clearance(0.0, -0.74, 0.74, reach[free.argmin(axis=0), 0])


def explore(rooms, arrived, **settings):
    """With a model that only ever steers straight on. Returns why it is stuck, or None."""
    controller, place = Controller(SteeringSettings(**settings), 0.0), ORIGIN
    for now in np.arange(0, 40, 0.1):
        if controller.stuck(now) or arrived(*place.position):
            return controller.stuck(now)
        sight = Sight(view(place, rooms), np.empty((0, 3)), np.zeros(2))
        command = controller.command(now, Judgement("forward", 0.0, 0.2, 0.5), sight, place, place)
        x, y, _ = command.velocity / 10
        position = place.towards(math.atan2(y, x), math.hypot(x, y))
        place = Place(position, place.yaw + command.yaw_rate / 10)
        assert inside(
            *(position + 0.15 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])).T, rooms
        ).all()
    raise AssertionError("it neither arrived nor gave up")


@pytest.mark.parametrize("side", [1, -1])
def test_out_of_a_dead_end_it_takes_the_passage_that_it_missed(side):
    passage = (4, min(0, 9 * side), 6, max(0, 9 * side))
    assert explore([(-1, -1, 10, 1), passage], lambda x, y: side * y > 3) is None


def test_it_rounds_a_partition_instead_of_flying_back():
    rooms = [(-1, -1, 7, 1), (5, -1, 7, 3.4), (-9, 1.4, 7, 3.4)]
    assert explore(rooms, lambda x, y: x < 2 and y > 1.4) is None


def test_it_threads_a_gap_of_one_metre():
    rooms = [(-1, -1.2, 4, 1.2), (3, 0.2, 6, 1.2), (4.5, -1.2, 20, 1.2)]
    assert explore(rooms, lambda x, y: x > 6) is None


def test_shut_in_it_reports_being_stuck_and_touches_nothing():
    assert "no new ground" in explore([(-1, -1, 2, 1)], lambda x, y: False, stuck_after=15)


def test_a_measured_point_outlasts_the_models_denial_until_a_ray_passes_through():
    plan, open_way = FloorPlan(), view(ORIGIN, [(-9, -9, 9, 9)])
    for _ in range(3):
        plan.add_points(np.array([[1.05, 0.05, 0.0], [1.5, 0.5, -1.0]]), np.zeros(2))
    for _ in range(20):
        plan.add_clearance(open_way, ORIGIN)
    turned_left = Place(np.zeros(2), math.pi / 2)
    assert plan.obstacles(turned_left, 3.0) == pytest.approx(np.array([[0.05, -1.05]]))
    for _ in range(3):
        plan.add_points(np.array([[4.0, 0.05, 0.0]]), np.zeros(2))
    assert len(plan.obstacles(ORIGIN, 3.0)) == 0


def test_things_keep_their_place_as_the_plan_scrolls_and_a_leap_empties_it():
    plan = FloorPlan()
    for _ in range(2):
        plan.add_points(np.array([[1.05, -0.55, 0.0]]), np.zeros(2))
    moved_on = Place(np.array([3.0, -2.0]), 0.0)
    assert plan.obstacles(moved_on, 3.0) == pytest.approx(np.array([[-1.95, 1.45]]))
    assert len(plan.obstacles(Place(np.array([1e5, 0.0]), 0.0), 3.0)) == 0
