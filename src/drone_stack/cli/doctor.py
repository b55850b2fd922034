"""`drone-stack doctor`."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli import flying
from drone_stack.cli.main import explain
from drone_stack.core.errors import EXPECTED, DroneStackError
from drone_stack.core.files import shipped
from drone_stack.core.signals import signals_handled
from drone_stack.core.stage import TICK_S, Inbox
from drone_stack.perception.model_file import Model, read_card
from drone_stack.pipeline.graph import link_of
from drone_stack.pipeline.plan import FlightPlan, plan_recording
from drone_stack.vehicles.checkup import Finding, sensor_findings
from drone_stack.vehicles.registry import SIM, driver_class
from drone_stack.vehicles.stage import VehicleStage


def command(
    vehicle: Annotated[
        str | None, typer.Argument(metavar="[VEHICLE]", help="sim, airsim, tello or pi")
    ] = None,
    address: flying.Address = None,
    params: flying.Params = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Measure and save what the vehicle needs.")
    ] = False,
) -> None:
    """Check the install, and a vehicle's link and sensors. Only --calibrate may take off."""
    plan = plan_recording(vehicle or SIM, Path(), params, address)
    if calibrate:
        _calibrate(plan)
        return
    failed = []
    for finding in _findings(plan, vehicle):
        print(f"{finding.verdict:7} {finding.subject}: {finding.text}", flush=True)
        failed += [finding] * (finding.verdict == "FAILED")
    if failed:
        raise DroneStackError(f"{failed[0].subject}: {failed[0].text}")


def _findings(plan: FlightPlan, vehicle: str | None) -> Iterator[Finding]:
    yield _tried("models", _models, needed=True)
    yield _tried("ROS 2", _ros, needed=False)
    yield _tried("training", _training, needed=False)
    if plan.vehicle == SIM:
        yield _tried("simulator", partial(_simulator, plan), needed=vehicle == SIM)
        return
    link = link_of(plan.model_copy(update={"task": "fly"}))
    with closing(driver_class(plan.vehicle)(link)) as driver:
        yield from sensor_findings(driver, plan.clock)


def _tried(subject: str, check: Callable[[], str], needed: bool) -> Finding:
    try:
        return Finding("ok", subject, check())
    except EXPECTED as error:
        return Finding("FAILED" if needed else "absent", subject, explain(error) or str(error))


def _models() -> str:
    files = sorted(shipped("models", "").glob("*.tflite"))
    if not files:
        raise DroneStackError("none is installed: install drone_stack again")
    for file in files:
        Model(file, read_card(file).task)
    return f"{len(files)} files load"


def _ros() -> str:
    from drone_stack.nodes.stage_node import middleware

    return middleware()


def _training() -> str:
    from importlib.util import find_spec  # importing torch takes seconds

    for name in ("torch", "timm", "litert_torch"):
        if find_spec(name) is None:
            raise ModuleNotFoundError(name=name)
    return "torch, timm and the converter are installed"


def _simulator(plan: FlightPlan) -> str:
    from drone_stack.simulation.simulator import Simulator

    with closing(Simulator(plan.scenario.model_copy(update={"world": "hall"}))) as simulator:
        simulator.advance(0.0)
    return "it draws"


def _calibrate(plan: FlightPlan) -> None:
    if plan.vehicle == SIM:
        raise DroneStackError("--calibrate needs a real vehicle, such as tello")
    with closing(driver_class(plan.vehicle)(link_of(plan))) as driver:
        try:
            with signals_handled(signal.default_int_handler):
                driver.calibrate(partial(print, flush=True), _confirm)
        finally:  # however the hop has ended; a new stage lands what it finds in the air
            with signals_handled(lambda *_: None):
                stage = VehicleStage(driver, plan.settings.vehicle)
                while stage.depends_on_us(plan.clock()):
                    list(stage.step(plan.clock(), Inbox()))
                    time.sleep(TICK_S)


def _confirm(question: str) -> None:
    print(question, flush=True)
    if not sys.stdin.readline():
        raise DroneStackError("nobody pressed Enter, so nothing was calibrated")
