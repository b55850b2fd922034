"""A point that obeys with a lag, braking beside a route along x while a wind pushes it along y."""

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.data import Odometry, Range
from drone_stack.core.stage import TICK_S, Inbox
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.station import Station
from drone_stack.navigation.mission.whereabouts import Whereabouts

LAG_S, DRIFT = 0.5, np.array([0, 0.35, 0])  # m/s


def track(offset_m, routed=True):
    station, here, velocity = Station(), np.array([0, offset_m, 3.0]), np.array([5.6, 0, 0])
    places = []
    for _ in range(80):
        off_route = here * (0, 1, 0) if routed else None
        asked = station.velocity(here, off_route, np.linalg.norm(velocity))
        velocity = velocity + (asked + DRIFT - velocity) * TICK_S / LAG_S
        places.append(here := here + velocity * TICK_S)
    return np.array(places)


@pytest.mark.parametrize("offset_m", [0.0, -2.2])
def test_it_stops_as_far_from_the_line_as_it_was_and_brakes_no_later(offset_m):
    places = track(offset_m)
    assert np.abs(places[:, 1] - offset_m).max() < 0.4  # unchecked, the wind would take it 2.6 m
    assert places[:, 0].max() <= 5.6 * (LAG_S - TICK_S)


def test_without_a_route_it_asks_for_nothing_until_it_is_still():
    assert track(0.0, routed=False)[-1, 1] == pytest.approx(0.35 * (8 - LAG_S + TICK_S), abs=0.01)


def test_it_does_not_chase_an_estimate_that_has_leapt():
    for speed in (0.0, 4.0):
        station, leap = Station(), np.array([0, 3.0, 0])
        station.velocity(np.zeros(3), np.zeros(3), speed)
        assert not station.velocity(leap, leap, speed).any()


@pytest.mark.parametrize(("later_m", "climb"), [(1.1, 0.0), (0.6, -0.12)])
def test_a_hover_minds_its_drift_but_not_an_edge_that_passes_beneath(later_m, climb):
    whereabouts, inbox = Whereabouts(MissionSettings()), Inbox()
    for now, range_m in ((0.0, 0.5), (0.1, 0.5), (0.2, later_m)):
        inbox.put(topics.ODOMETRY, Odometry(now, np.zeros(3), np.eye(3), np.zeros(3)))
        inbox.put(topics.RANGE, Range(now, range_m))
        whereabouts.update(now, inbox, has_flown=True)
        asked = whereabouts.keep_station(now, wanted=True)
    assert asked.velocity == pytest.approx([0, 0, climb])
