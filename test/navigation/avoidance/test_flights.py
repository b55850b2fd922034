"""The start of the shipped route, with the shipped model."""

import pytest

from drone_stack.core.files import shipped
from drone_stack.evaluation.mission.faults import Fault
from drone_stack.evaluation.mission.flights import fly_unrecorded
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.pilot import AVOIDING, WAITING, DetourPilot
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.things import Things
from drone_stack.perception.locator.store import open_route
from drone_stack.pipeline.plan import make_plan

EVERY_GAP = 49
FIRST_GATE_M, SECOND_GATE_M = 7.5, 22.5


def fly(folder, settings, fault=None):
    (params := folder / "params.yaml").write_text(settings)
    mission = shipped("config", "missions/route.yaml")
    plan = make_plan("sim", folder / "run", mission=mission, params=params, obstacles=EVERY_GAP)
    log, result = fly_unrecorded(plan, fault)
    assert (result["contacts"], result["landed_on"]) == ([], "grass")
    return log.truth[:, 1] - log.truth[0, 1], result


def test_it_goes_round_what_is_new(tmp_path):
    ahead, result = fly(tmp_path, "{}", Fault("Ctrl-C", after_s=17))
    assert ahead.max() > SECOND_GATE_M - 3
    assert 1.2 < result["strayed_m"] < 4.5
    assert AVOIDING in [event["detail"] for event in result["events"]]
    assert "diverting" in [event["state"] for event in result["events"]]
    assert result["detail"] == "asked to land"


def test_with_no_way_past_it_waits_and_flies_back(tmp_path):
    ahead, result = fly(tmp_path, "avoidance: {detour_m: 0, wait_s: 2}")
    assert FIRST_GATE_M - 2 < ahead.max() < 13 and abs(ahead[-1]) < 1.5
    assert WAITING in [event["detail"] for event in result["events"]]
    assert [e["state"] for e in result["events"][-3:]] == ["returning", "landing", "aborted"]


@pytest.mark.parametrize("detour_m", [0.0, 4.5])
def test_the_pilot_answers_beyond_every_edge_of_the_lane(detour_m):
    settings = AvoidanceSettings(detour_m=detour_m)
    lane = Lane(open_route(shipped("models", "demo_route")), settings)
    pilot = DetourPilot(lane, Things(lane, settings.range_m), settings)
    for along in (-5.0, 0.0, lane.path.length, lane.path.length + 30):
        for offset in (-50.0, 0.0, 50.0):
            position = lane.point(along, offset)
            assert pilot.onward(0.0, position, along).velocity is None
            assert pilot.back(position, along).velocity is None
