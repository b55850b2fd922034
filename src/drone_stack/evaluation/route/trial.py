"""One method's flight through one scenario, and the teaching that it needs. All is kept on disk."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration
from drone_stack.core.files import written_whole
from drone_stack.core.settings import Section
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.evaluation.apart import in_fresh_process
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.route.ilc import LEARNING_LAPS, IlcPd
from drone_stack.evaluation.route.methods import ALL_METHODS, RANGES_FILE, Method
from drone_stack.evaluation.route.plain_routes import labelled_route, plain_route
from drone_stack.evaluation.run import Truth, summarise
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.teach import teach
from drone_stack.navigation.guidance.path import path_of
from drone_stack.navigation.guidance.stage import Guidance
from drone_stack.navigation.mission.stage import MissionStage
from drone_stack.navigation.mission.steps import Mission
from drone_stack.perception.denoiser import Denoiser
from drone_stack.perception.locator import store
from drone_stack.pipeline.flight import flight_messages
from drone_stack.pipeline.plan import vehicle_settings
from drone_stack.pipeline.recording import record_simulated
from drone_stack.pipeline.runner import Runner
from drone_stack.pipeline.settings import Settings, load_settings
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.pilot import teaching_scenario
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator
from drone_stack.vehicles.sim import SimVehicle
from drone_stack.vehicles.stage import VehicleStage

ROUTE_MISSION = Mission.of("take_off", "follow_route", "land_here")
TIME_LIMIT_S = 800.0  # the paper's own flights take about as long


class _UnusedCamera(Stage):
    """Passes the pre-flight check for a method that looks at no frame, so that none is drawn."""

    outputs = (topics.FRONT_INFO,)

    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        yield Message(topics.FRONT_INFO, Calibration(now, self._camera))


def fly_stages(
    scenario: Scenario,
    stages: Sequence[Stage],
    settings: Settings,
    sees: bool = True,
    limit_s: float = TIME_LIMIT_S,
) -> FlightLog:
    """`stages` between the simulated vehicle and the mission, with nothing recorded."""
    simulator = Simulator(scenario)
    vehicle = VehicleStage(SimVehicle(simulator, ("front",) if sees else ()), settings.vehicle)
    if not sees:
        stages = [_UnusedCamera(simulator.world.airframe.front_camera), *stages]
    runner = Runner(
        [vehicle, *stages, MissionStage(ROUTE_MISSION, settings.mission, start_at_once=True)]
    )
    try:
        messages = flight_messages(runner)
        return FlightLog.of(itertools.takewhile(lambda sent: sent[0] < limit_s, messages))
    finally:
        runner.close()


def _digest(*models: Section | None) -> str:
    chosen = [model and model.model_dump(exclude_defaults=True) for model in models]
    return hashlib.sha256(repr(chosen).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Trial:
    out: Path
    name: str  # of the method
    scenario: Scenario

    @property
    def method(self) -> Method:
        return ALL_METHODS[self.name]

    @property
    def settings(self) -> Settings:
        return load_settings(vehicle_settings(self.scenario)).changed(
            self.method.changes, self.name
        )

    @property
    def bag(self) -> Path:
        taught = teaching_scenario(self.scenario)
        return self.out / f"{taught.world}-{taught.seed}-{_digest(taught)}" / "recording"

    @property
    def route(self) -> Path:
        recipe = self.method.recipe
        return self.bag.with_name(f"{self.method.poses}-{_digest(recipe)}")

    @property
    def result(self) -> Path:
        key = _digest(self.scenario, self.settings, self.method.recipe)
        return self.bag.with_name(f"{self.name}-{self.scenario.weather}-{key}.json")

    def record(self) -> None:
        if not self.bag.exists():
            record_simulated(teaching_scenario(self.scenario), self.bag, cameras=("front",))

    def teach(self) -> None:
        """In a fresh process: torch crashes when it loads into one that has rendered."""
        if not self.route.exists():
            in_fresh_process(self._teach)

    def fly(self) -> None:
        if self.result.exists():
            return
        log, truth = self._flight(), Truth.of(self.scenario)
        assert truth is not None
        np.savez(self.result.with_suffix(".npz"), track=log.truth, reference=truth.reference)
        with written_whole(self.result) as scratch:
            scratch.write_text(json.dumps(summarise(log, truth), indent=1))

    def _teach(self) -> None:
        method = self.method
        if method.poses == "mapped":
            teach(open_recording(self.bag), [], self.route, method.recipe or Recipe())
        elif method.recipe:
            labelled = self.route.with_suffix(".keyframes")
            if not labelled.exists():
                with written_whole(labelled) as scratch:
                    store.save_route(labelled_route(self.bag), scratch)
            teach(labelled, [], self.route, method.recipe)
        else:
            route, ranges = plain_route(self.bag, method.privileged)
            with written_whole(self.route) as scratch:
                store.save_route(route, scratch)
                np.save(scratch / RANGES_FILE, ranges)

    def _flight(self) -> FlightLog:
        method, settings, route = self.method, self.settings, store.open_route(self.route)
        if method.locator is not None:
            locator, guidance = (
                method.locator(self.route, settings),
                Guidance(route, settings.guidance),
            )
            stages = [Denoiser(settings.denoiser), locator, guidance]
            return fly_stages(self.scenario, stages, settings, method.sees)
        learned = None
        for laps_left in range(LEARNING_LAPS, -1, -1):  # each lap in a wind of its own
            lap = self.scenario.model_copy(
                update={"flight": self.scenario.flight + 100 * laps_left}
            )
            controller = IlcPd(path_of(route)[0], settings.guidance, learned)
            log, learned = (
                fly_stages(lap, [controller], settings, sees=False),
                controller.next_lap(),
            )
        return log
