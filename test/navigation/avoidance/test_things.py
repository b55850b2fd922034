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


def approached(lane, monkeypatch, depth_from, share_marked=lambda _: 1.0, **state):
    """The lane's taken cells, once the drone has come from 12 m to 2.5 m."""
    things = Things(lane, SETTINGS.range_m)
    vars(things).update({"passing": True} | state)
    for along in np.arange(MAST_AT - 12, MAST_AT - 2.5, 0.12):
        keyframe = lane.keyframe_at(along)
        here = View(
            keyframe.image, keyframe.camera, lane.point(along, 0), keyframe.map_from_optical
        )
        strip, mask = lane.strip_of(here, along), np.zeros((STRIP.height, STRIP.width), np.uint8)
        sides = np.array([lane.point(MAST_AT, side * HALF_WIDTH_M) for side in (1, -1)])
        first, last = STRIP.project(strip.local(sides))[:, 0].round().astype(int)
        mask[:, first : first + round(share_marked(MAST_AT - along) * (last - first))] = 1
        monkeypatch.setattr(module, "depth_of", lambda *_, at=along: depth_from(MAST_AT - at))
        things.update(strip, mask, [], along)
    return things.cells(slice(0, lane.rows))


def taken_after_approach(lane, monkeypatch, depth_from):
    """Where along the route the line is taken."""
    cells = approached(lane, monkeypatch, depth_from)
    return np.flatnonzero(cells[:, lane.column_of(0)]) * lane.row_m


@pytest.mark.parametrize("share", [0.0, 0.2])
def test_a_near_thing_that_the_mask_loses_goes_only_while_the_drone_waits(lane, monkeypatch, share):
    def sides(**how):
        cells = approached(lane, monkeypatch, sharp, lambda true: 1 if true > 4 else share, **how)
        return lane.offsets[cells.any(axis=0)].round(1).tolist()

    assert sides() == [-HALF_WIDTH_M, 0, HALF_WIDTH_M]
    assert sides(passing=False) == ([HALF_WIDTH_M] if share else [])


@pytest.mark.parametrize("later", [VAGUE, sharp(16.0), sharp(7.5)])
def test_a_mast_keeps_its_place_whatever_depths_come_from_near_it(lane, monkeypatch, later):
    taken = taken_after_approach(lane, monkeypatch, lambda true: sharp(true) if true > 5 else later)
    assert MAST_AT - 1.2 < taken.min() <= MAST_AT


def test_what_shows_behind_a_near_thing_is_followed_too(lane, monkeypatch):
    taken = taken_after_approach(lane, monkeypatch, lambda true: sharp(true + 10 * (true < 5)))
    assert np.abs(taken - MAST_AT).min() < 0.6 and np.abs(taken - MAST_AT - 10).min() < 0.6


def test_from_a_detour_a_far_thing_is_kept_though_the_mask_loses_it(lane, monkeypatch):
    def kept(**state):
        return approached(lane, monkeypatch, sharp, lambda true: true > 9, **state).any()

    assert kept(astray=True) and not kept(astray=False)


@pytest.mark.parametrize(("sightings", "kept"), [(3, False), (8, True)])
def test_a_drone_that_waits_forgets_a_glimpse_that_has_left_the_view(lane, sightings, kept):
    things, strip = Things(lane, SETTINGS.range_m), lane.strip_of(lane.keyframe_at(20), 20)
    things._things = [Thing(23.0, 0.1, 4.0, 4.5, sightings)]
    for _ in range(10):
        things.update(strip, np.zeros((STRIP.height, STRIP.width), np.uint8), [], 20.0)
    assert bool(things) == kept


def test_a_gate_in_front_does_not_draw_a_thing_to_itself(lane, monkeypatch):
    def lent(true):
        return sharp(true - 6 if 9.5 < true < 10 else true)

    assert taken_after_approach(lane, monkeypatch, lent).min() < MAST_AT - 4
    monkeypatch.setattr(lane, "narrow_at", lambda along: abs(along - MAST_AT + 6) < 1)
    assert taken_after_approach(lane, monkeypatch, lent).min() > MAST_AT - 1.2


def test_room_is_kept_behind_a_thing_too(lane, monkeypatch):
    assert taken_after_approach(lane, monkeypatch, sharp).max() >= MAST_AT + HALF_WIDTH_M


def test_a_remembered_post_explains_only_what_is_clear_of_the_line(lane, monkeypatch):
    remembered = np.zeros((5, len(lane.offsets)), bool)
    remembered[2, lane.column_of(0.8)] = True
    monkeypatch.setattr(lane, "remembered", lambda _: remembered)
    explained = lane.offsets[lane.explained(slice(0, 5)).any(axis=0)]
    assert explained == pytest.approx([0.825, 1.1])


def test_a_near_depth_soon_displaces_far_ones_of_what_stood_behind():
    thing = Thing(along=14.0, variance=1.0)
    for _ in range(4):
        thing.place(0.0, thing.along, Depth(4.0, 0.3, 3.3), 0.28)
    assert thing.along < 6.5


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
