"""Closed-loop flights of the shipped route."""

import numpy as np
import pytest

from drone_stack.core.files import shipped
from drone_stack.evaluation.route import metrics
from drone_stack.evaluation.route.trial import fly_stages
from drone_stack.evaluation.run import Truth, summarise
from drone_stack.navigation.guidance.stage import Guidance
from drone_stack.perception.denoiser import Denoiser
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.locator.stage import LocatorStage
from drone_stack.pipeline.settings import load_settings
from drone_stack.simulation.scenario import Scenario


@pytest.fixture(scope="module")
def truth():
    return Truth.of(Scenario())


def fly(limit_s=400.0, **scenario):
    settings = load_settings(shipped("config", "sim.yaml"))
    locator = Locator.open(shipped("models", "demo_route"))
    stages = [
        Denoiser(settings.denoiser),
        LocatorStage(locator),
        Guidance(locator.route, settings.guidance),
    ]
    return fly_stages(Scenario(**scenario), stages, settings, limit_s=limit_s)


def test_the_whole_route_in_snow_and_a_gale(truth):
    summary = summarise(fly(weather="snow", wind=20), truth)
    assert (summary["outcome"], summary["gates_passed"], summary["contacts"]) == (
        "completed",
        50,
        0,
    )
    assert summary["hausdorff_m"] < 0.7 and summary["mean_speed"] > 5


@pytest.mark.parametrize(
    "upsets",
    [{"start": (0, 3, 45)}, {"start": (-2, -2, -45)}, {"push_at_s": 9.6}, {"blind_s": (9, 11)}],
    ids=str,
)
def test_the_route_is_found_again(truth, upsets):
    log = fly(limit_s=22, upsets=upsets)
    assert log.last_state == "following" and not log.contacts
    off_route = metrics.distances_to(metrics.densified(truth.reference), log.truth[-20:, 1:])
    assert off_route.max() < 0.4 and log.truth[-1, 1] > 35


def test_a_covered_camera_stops_the_flight_and_lands(truth):
    log = fly(upsets={"blind_s": (9, 1000)})
    assert (log.outcome, log.vehicle_status, log.contacts) == ("aborted", "landed", [])
    after = log.truth[log.truth[:, 0] >= 9, 1:3]
    assert np.linalg.norm(after - after[0], axis=1).max() < 9
    hovering = (log.truth[:, 0] > 12) & (log.truth[:, 0] < 19)
    assert np.ptp(log.truth[hovering, 3]) < 0.3
