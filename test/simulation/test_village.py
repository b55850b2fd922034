import numpy as np

from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.worlds import build_world


def test_walkers_walk_at_human_speed_and_change_nothing_else():
    empty, busy = (build_world(Scenario(length=15, walkers=count)) for count in (0, 3))
    assert {"paved", "building", "water", "vehicle", "tree", "soil"} <= set(empty.labels)
    assert "person" not in empty.labels and len(busy.movers) == 3
    assert np.array_equal(busy.model.geom_pos[: empty.model.ngeom - 1], empty.model.geom_pos[:-1])
    for mover in busy.movers:
        track = np.array([mover.place(time)[0] for time in np.arange(0, 4000, 2.0)])
        speeds = np.linalg.norm(np.diff(track, axis=0), axis=1) / 2
        assert speeds.min() == 0 and 0.8 <= speeds.max() <= 1.5
