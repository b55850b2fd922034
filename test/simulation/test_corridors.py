import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drone_stack.core.camera import LEVEL_FROM_OPTICAL
from drone_stack.core.geometry import rotation
from drone_stack.simulation.corridors import AIRFRAME
from drone_stack.simulation.corridors_labels import poses
from drone_stack.simulation.corridors_layout import corridor_layout, direction
from drone_stack.simulation.corridors_pilot import Pilot
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_every_course_has_its_hazards_and_the_pilot_gets_through(seed):
    layout = corridor_layout(seed)
    headings = [leg.heading for leg in layout.legs]
    assert any((a - b) % 4 == 2 for a, b in zip(headings, headings[2:], strict=False))
    assert layout.dead_ends
    assert len(layout.obstacles) >= 3
    pilot, position, yaw = Pilot(layout), np.zeros(2), 0.0
    for _ in range(1000):
        yaw += 0.1 * pilot.yaw_rate(position, yaw)
        position = position + 0.1 * direction(yaw)
        assert layout.free_m[layout.cell(position)] > AIRFRAME.radius_m
        if layout.finished(position):
            return
    raise AssertionError("the pilot did not reach the goal")


@given(st.integers(0, 10**6))
def test_each_wall_has_the_corridor_on_its_left(seed):
    layout = corridor_layout(seed)
    for wall in layout.walls():
        for along in (0.05, wall.length - 0.05):
            assert layout.floor[layout.cell(wall.point(along, 0.05))]
            assert not layout.floor[layout.cell(wall.point(along, -0.05))]


def test_the_pilot_turns_back_from_a_bad_heading():
    pilot = Pilot(corridor_layout(0))
    assert pilot.yaw_rate(np.zeros(2), -1.0) > 0.5
    assert pilot.yaw_rate(np.zeros(2), 1.0) < -0.5
    assert pilot.blocked(np.zeros(2), np.pi)


def test_the_plans_collision_labels_agree_with_the_rendered_depth():
    layout, simulator = corridor_layout(3), Simulator(Scenario(world="corridors", seed=3))
    pilot, labels = Pilot(layout), []
    for _, (position, yaw) in zip(
        range(60), poses(layout, pilot, np.random.default_rng(0)), strict=False
    ):
        view = np.append(position, 1.1), rotation(yaw=yaw) @ LEVEL_FROM_OPTICAL
        depth = simulator.renderer.colour_and_depth(AIRFRAME.front_camera, *view)[1][120]
        in_swath = np.abs((np.arange(320) - 159.5) / 160 * depth) < 0.2
        labels.append((pilot.blocked(position, yaw), depth[in_swath].min(initial=9) < 2.0))
    simulator.close()
    planned, seen = np.array(labels).T
    assert planned.mean() == pytest.approx(0.3, abs=0.2)
    assert (planned == seen).mean() > 0.85
