from pathlib import Path

import numpy as np
import pytest

from drone_stack.evaluation.mission import bench, faults
from drone_stack.evaluation.mission.flights import reaction_s, surface_under
from drone_stack.evaluation.route.trial import Trial
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.worlds import build_world


@pytest.mark.parametrize("delay_s", [0.2, 0.4, 1.5])
def test_the_reaction_is_read_from_the_track(delay_s):
    times = np.round(np.arange(0, 10, 0.1), 1)
    braking = np.clip(times - 3 - delay_s, 0, 1)
    x = 5 * np.minimum(times, 3 + delay_s) + 5 * braking - 2.5 * braking**2
    track = np.column_stack([times, x, 0 * x, 0 * x])
    assert reaction_s(track, 3.0) == pytest.approx(delay_s)
    track[:, 1] = 5 * times
    assert reaction_s(track, 3.0) > 6


def test_a_walker_who_has_long_left_a_spot_is_not_what_was_landed_on():
    world = build_world(Scenario(seed=3, length=75, walkers=4))
    beneath = {surface_under(mover.place(0.0)[0] + (0, 0, 0.04), world) for mover in world.movers}
    assert "paved" in beneath and "person" not in beneath


def test_two_hundred_faults_cover_every_kind_node_and_state(tmp_path):
    cases = bench.injected([Trial(Path(tmp_path), "ours", Scenario(seed=1, length=90))], 200)
    drawn = [case.fault for case in cases]
    assert {fault.kind for fault in drawn} == {*faults.IN_PROCESS, *faults.ON_ROS}
    for kind in ("killed", "frozen"):
        assert {fault.node for fault in drawn if fault.kind == kind} == set(faults.NODES)
    for kind in ("Ctrl-C", "SIGTERM"):
        assert {fault.state for fault in drawn if fault.kind == kind} == set(bench.LIVE_STATES)
