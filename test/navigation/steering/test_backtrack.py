import math

import numpy as np
import pytest

from drone_stack.core.data import Clearance
from drone_stack.navigation.steering.backtrack import Backtrack
from drone_stack.navigation.steering.memory import Place, Trail

BEARINGS = np.linspace(-0.74, 0.74, 16)


def view(place, rooms):
    """What a camera sees in a union of rectangles (x0, y0, x1, y1)."""
    reach, angles = np.arange(0.05, 8, 0.05)[:, None], place.yaw + BEARINGS
    x, y = place.position[0] + reach * np.cos(angles), place.position[1] + reach * np.sin(angles)
    inside = np.any([(x > a) & (y > b) & (x < c) & (y < d) for a, b, c, d in rooms], axis=0)
    inside[-1] = False
    return Clearance(0.0, -0.74, 0.74, reach[inside.argmin(axis=0), 0])


def fly_back(start, rooms, ticks):
    """After 10 m along x, from `start` the other way, obeying any aim."""
    trail = Trail()
    for x in np.arange(0, 10, 0.1):
        trail.add(Place(np.array([x, 0.0]), 0.0))
    backtrack, place, aimed = Backtrack(trail), Place(np.array(start), math.pi), False
    for _ in range(ticks):
        aim = backtrack.aim(view(place, rooms), place, place)
        aimed |= aim is not None
        turn = np.clip(math.remainder(aim.yaw - place.yaw, math.tau), -0.15, 0.15) if aim else 0
        step = 0.0 if aim and not aim.distance_m else 0.1
        place = Place(place.placed(np.array([step, 0])), place.yaw + turn)
        if abs(place.position[1] - start[1]) > 1.3 or (not aim and math.cos(place.yaw) > 0.9):
            break
    return place, aimed


@pytest.mark.parametrize("side", [1, -1])
def test_out_of_a_dead_end_it_takes_the_passage_that_it_missed(side):
    passage = (5, min(0, 8 * side), 7, max(0, 8 * side))
    place, _ = fly_back((10.0, 0.0), [(-9, -1, 11, 1), passage], 400)
    assert side * place.position[1] > 1.2
    assert 5 < place.position[0] < 7


def test_with_no_passage_it_turns_round_to_try_again():
    place, _ = fly_back((10.0, 0.0), [(-9, -1, 11, 1)], 400)
    assert math.cos(place.yaw) > 0.9


def test_the_far_side_of_a_partition_is_not_the_way_back():
    assert not fly_back((10.0, 2.2), [(-9, -1, 11, 1), (-9, 1.4, 11, 3.2)], 60)[1]
