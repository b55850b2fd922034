"""Stopped near the shipped route's gates, with no simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.data import Fix, Pose
from drone_stack.core.files import shipped
from drone_stack.core.stage import TICK_S, Inbox
from drone_stack.navigation.avoidance.clearing import MAX_ROWS, Clearing, roomiest_row
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Things
from drone_stack.perception.locator.store import open_route

SETTINGS = AvoidanceSettings()
STRETCH = np.arange(15, 30, 1.0)  # holds the second gate, even at the odometry's scale


@pytest.fixture(scope="module")
def route():
    return open_route(shipped("models", "demo_route"))


@pytest.fixture(scope="module")
def lane(route):
    lane = Lane(route, SETTINGS)
    lane.looked_at[:] = True
    return lane


def moved(route, lane, along, odometry=True, sight_s=np.inf, blind_for_s=0.0, offset=0.0):
    """How far along the route a drone that hovers there has gone after 10 s."""
    clearing, inbox = Clearing(route, lane, Things(lane, SETTINGS.range_m), SETTINGS), Inbox()
    position, keyframe = lane.point(along, offset), round(along / route.scale_m)
    for now in 1e9 + TICK_S * np.arange(100):
        pose = Pose(now, position, 0.0)
        seen = Pose(now - blind_for_s, position, 0.0)
        sees = now - 1e9 <= sight_s
        inbox.put(topics.FIX, route.relative_to(keyframe, seen) if sees else Fix(now))
        command = clearing.command(now, inbox, "hovering", pose if odometry else None, along)
        inbox.mark_read()
        position = position + (command.velocity * TICK_S if command else 0)
    return lane.path.nearest(position, along - 9, along + 9) - along


@pytest.fixture(scope="module")
def gate(route, lane):
    """Where the drone's moves part, to either side."""
    moves = np.array([moved(route, lane, along) for along in STRETCH])
    parting = int(np.diff(moves).argmax())
    return STRETCH[parting] + 0.5, moves


def test_it_leaves_a_gate_by_the_nearer_side_and_stays_put_in_the_open(gate):
    place, moves = gate
    assert place == pytest.approx(22.5, abs=2)
    assert np.abs(STRETCH + moves - place).min() > 1.8
    assert np.all(moves * (STRETCH - place) >= -1e-6)
    assert np.abs(moves[np.abs(STRETCH - place) > 4]).max() < 1e-6


def test_it_moves_by_fixes_alone_or_by_a_short_reckoning_but_never_by_guesswork(route, lane, gate):
    along = gate[0] - 0.5
    assert moved(route, lane, along, odometry=False) < -1.3
    assert moved(route, lane, along, sight_s=0) < -1.3
    assert moved(route, lane, along, sight_s=0, blind_for_s=6) == pytest.approx(0, abs=1e-6)
    assert moved(route, lane, along, sight_s=0, odometry=False) == pytest.approx(0, abs=1e-6)
    assert moved(route, lane, along, offset=50) == pytest.approx(
        lane.path.nearest(lane.point(along, 50), along - 9, along + 9) - along
    )


def test_an_abort_waits_for_it_while_the_drone_comes_to_rest(route, lane):
    clearing, inbox = Clearing(route, lane, Things(lane, SETTINGS.range_m), SETTINGS), Inbox()
    pose = Pose(5.0, lane.point(22, 0.5), 0.0)
    inbox.put(topics.FIX, route.relative_to(13, pose))
    assert clearing.command(5.0, inbox, "hovering", pose, 22) is None
    assert not clearing.command(5.0, inbox, "clearing", pose, 22).velocity.any()


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=25), st.data())
def test_the_way_out_enters_no_other_tight_or_unknown_row(rows, data):
    tight, known = np.array(rows).T
    here = data.draw(st.integers(0, len(rows) - 1))
    goal = roomiest_row(tight, known, here)
    way = np.linspace(here, goal, abs(goal - here) + 1).round().astype(int)
    assert len(way) <= MAX_ROWS + 1 and known[way[1:]].all()
    assert np.all(np.diff(tight[way].astype(int)) <= 0)
    assert goal == here or not tight[goal]
