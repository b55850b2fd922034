"""One thing dead ahead on the shipped route, with its depths given."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.files import shipped
from drone_stack.navigation.avoidance import things as module
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Thing, Things
from drone_stack.perception.locator.store import open_route
from drone_stack.perception.obstacles.parallax import Depth
from drone_stack.perception.obstacles.views import STRIP, View

SETTINGS, MAST_AT, HALF_WIDTH_M = AvoidanceSettings(), 30.0, 0.3
VAGUE = Depth(likeliest_m=9.1, doubt=1.7, nearest_m=1.1)  # as a plain mast gave, from 2 m


def sharp(depth_m):
    return Depth(depth_m, 0.15, 0.95 * depth_m)


@pytest.fixture(scope="module")
def lane():
    return Lane(open_route(shipped("models", "demo_route")), SETTINGS)


def taken_after_approach(lane, monkeypatch, depth_from):
    """Where along the route the line is taken, once the drone has come from 12 m to 2.5 m."""
    things = Things(lane, SETTINGS.range_m)
    for along in np.arange(MAST_AT - 12, MAST_AT - 2.5, 0.12):
        keyframe = lane.keyframe_at(along)
        here = View(
            keyframe.image, keyframe.camera, lane.point(along, 0), keyframe.map_from_optical
        )
        strip, mask = lane.strip_of(here, along), np.zeros((STRIP.height, STRIP.width), np.uint8)
        sides = np.array([lane.point(MAST_AT, side * HALF_WIDTH_M) for side in (1, -1)])
        first, last = STRIP.project(strip.local(sides))[:, 0].round().astype(int)
        mask[:, first:last] = 1
        monkeypatch.setattr(module, "depth_of", lambda *_, at=along: depth_from(MAST_AT - at))
        things.update(strip, mask, [], along)
    cells = things.cells(slice(0, lane.rows))[:, lane.column_of(0)]
    return np.flatnonzero(cells) * lane.row_m


@pytest.mark.parametrize("later", [VAGUE, sharp(16.0), sharp(7.5)])
def test_a_mast_keeps_its_place_whatever_depths_come_from_near_it(lane, monkeypatch, later):
    taken = taken_after_approach(lane, monkeypatch, lambda true: sharp(true) if true > 5 else later)
    assert MAST_AT - 1.2 < taken.min() <= MAST_AT


def test_what_shows_behind_a_near_thing_is_followed_too(lane, monkeypatch):
    taken = taken_after_approach(lane, monkeypatch, lambda true: sharp(true + 10 * (true < 5)))
    assert np.abs(taken - MAST_AT).min() < 0.6 and np.abs(taken - MAST_AT - 10).min() < 0.6


def test_a_first_guess_gives_way_to_depths_on_either_side():
    for true_m in (4.0, 17.0):
        thing = Thing(along=9.8, variance=5.6**2)
        assert all(thing.place(0.0, thing.along, sharp(true_m), 0.28) for _ in range(5))
        assert thing.along == pytest.approx(true_m, abs=0.4)


@given(st.floats(2, 14), st.floats(0.01, 30), st.floats(0.1, 0.66), st.floats(0.3, 1.6))
def test_no_depth_that_allows_a_much_nearer_place_moves_a_thing_back(depth, variance, share, half):
    thing, nearest_m = Thing(depth, variance), share * depth
    thing.place(0.0, depth, Depth(nearest_m * math.exp(1.3 * half), half + 0.1, nearest_m), 0.28)
    assert thing.along <= depth
