"""The shipped network, on the shipped route's keyframes with a pole painted in."""

import numpy as np
import pytest

from drone_stack.core.files import shipped
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.perception.locator.store import open_route
from drone_stack.perception.obstacles.change import ChangeFinder

SETTINGS, GATE_ORANGE, WIDTH_PX = AvoidanceSettings(), (200, 85, 25), 8  # 0.4 m from 8 m


@pytest.mark.parametrize("column", [20, 92, 164])
def test_a_pole_of_the_gates_colour_is_new_wherever_it_stands(column):
    lane, finder = Lane(open_route(shipped("models", "demo_route")), SETTINGS), ChangeFinder()
    marked = []
    for along in range(20, 700, 17):
        strip, taught = lane.strip_of(lane.keyframe_at(along), along), lane.keyframe_at(along, 1)
        before = finder(strip, taught, SETTINGS.range_m)
        strip.image[:, column : column + WIDTH_PX] = GATE_ORANGE
        after = finder(strip, taught, SETTINGS.range_m)
        marked.append([(odds[16:48, column + WIDTH_PX // 2] > 0).any() for odds in (before, after)])
    without, with_it = np.mean(marked, axis=0)
    assert without <= 0.05 and with_it >= 2 / 3
