import numpy as np
import pytest

from drone_stack.evaluation.steering.avoid import fly_course
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.simulation.corridors_layout import corridor_layout
from drone_stack.simulation.scenario import Scenario, Upsets


@pytest.mark.parametrize(("seed", "side"), [(0, 1), (1, -1)])
def test_flown_into_a_corner_it_turns_out_without_contact(seed, side):
    corner = np.array([-1.5, side * corridor_layout(seed).legs[0].width / 2])
    x, y = corner + np.array([1, -side])
    scenario = Scenario(world="corridors", seed=seed, upsets=Upsets(start=(x, y, side * 135)))
    flight = fly_course(scenario, SteeringModel(), SteeringSettings(), patience=0.4)
    assert flight.outcome == "timeout"  # after about 15 s, and still flying
    assert np.linalg.norm(flight.track[-1, :2] - corner) > 4
