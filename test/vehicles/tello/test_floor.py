"""`downvision` before a landing, on the emulated Tello EDU in simulated time."""

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.stage import Message
from drone_stack.navigation.mission.machine import FINAL_STATES
from drone_stack.pipeline.graph import build_stage, stage_names
from drone_stack.pipeline.live.fitting import fitted
from drone_stack.pipeline.plan import make_plan
from drone_stack.pipeline.runner import Runner
from drone_stack.vehicles.stage import VehicleStage


def land_safely(bench, folder):
    """Takes off, and lands as `fly tello` does. The mission's last word."""
    (mission := folder / "mission.yaml").write_text("steps: [take_off, land_safely]")
    plan = make_plan("tello", folder / "run", mission=mission, address="127.0.0.1")
    vehicle = VehicleStage(bench.tello, plan.settings.vehicle)
    plan = fitted(plan, vehicle.outputs)
    runner = Runner([vehicle, *(build_stage(name, plan) for name in stage_names(plan)[1:-1])])
    bench.filming = True
    for tick in range(500):
        bench.wait()
        bench.wait()
        if tick < 20:
            runner.deliver(Message(topics.START, Request(bench.clock())))
        state = dict(runner.tick(bench.clock()))[topics.MISSION_STATE]
        if state.state == "taking_off":
            bench.filming = False
        elif state.state in FINAL_STATES:
            return state
        elif state.state != "waiting":
            bench.filming = bench.firmware.camera == "down" and not bench.blind
    raise AssertionError(state)


@pytest.mark.parametrize(("blind", "ending"), [(False, "completed"), (True, "aborted")])
def test_an_edu_looks_down_before_it_lands(on_bench, calibrated, tmp_path, blind, ending):
    calibrated()
    bench = on_bench("--edu", autonomous=True)
    bench.blind, drone = blind, bench.simulator.drone
    state = land_safely(bench, tmp_path)
    assert state.state == ending and "downvision 1" in bench.commands()
    assert (drone.mode, drone.contacts) == ("landed", [])
    assert blind or np.linalg.norm(drone.truth(0).position - bench.simulator.world.pad) < 1
