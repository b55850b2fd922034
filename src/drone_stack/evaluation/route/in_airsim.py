"""The paper's experiment where it was made: one route in AirSim, flown in each weather."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped, written_whole
from drone_stack.core.progress import Progress
from drone_stack.core.signals import Stop, signals_handled
from drone_stack.core.stage import Message
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.route.trial import Trial
from drone_stack.evaluation.run import Truth, finish_run
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.teach import teach
from drone_stack.learning.locator.true_track import GATES_FILE
from drone_stack.perception.locator import store
from drone_stack.pipeline.live.crew import InProcess
from drone_stack.pipeline.live.flight import fly_live
from drone_stack.pipeline.plan import make_plan, settings_for
from drone_stack.pipeline.settings import Settings
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.scenario import Scenario
from drone_stack.vehicles.airsim.connecting import reset

VEHICLE = "airsim"


@dataclass(frozen=True)
class AirSimTrial(Trial):
    """Of its scenario, only the weather and the wind count: the world is AirSim's."""

    taught: Path  # a route, or a recording to teach one from
    address: str | None
    params: Path | None

    @property
    def settings(self) -> Settings:
        return settings_for(VEHICLE, self.scenario, self.params)

    @property
    def bag(self) -> Path:
        """Only its folder is used. That is another as soon as the route or its gates change."""
        taught = self.taught.resolve(strict=True)
        files = (
            sorted(taught.iterdir())
            if taught.is_dir()
            else [taught, *taught.parent.glob(GATES_FILE)]
        )
        marks = [(file, file.stat().st_mtime_ns) for file in files]
        return self.out / f"{VEHICLE}-{hashlib.sha256(repr(marks).encode()).hexdigest()[:8]}" / "-"

    @property
    def route(self) -> Path:
        return self.taught if store.is_route(self.taught) else super().route


def run_in_airsim(
    out: Path,
    scenarios: Sequence[Scenario],
    taught: Path,
    address: str | None,
    params: Path | None,
    progress: Progress,
) -> list[Trial]:
    """One after the other, as there is one AirSim. Finished flights are not flown again."""
    trials = [AirSimTrial(out, "ours", each, taught, address, params) for each in scenarios]
    first, due = trials[0], [trial for trial in trials if not trial.result.exists()]
    if not first.route.exists():
        recording = open_recording(first.taught)
        recording.require_camera()
        teach(recording, [], first.route, Recipe(), progress)
    truth = Truth.of_route(first.route)
    if truth is None:
        raise DroneStackError(
            f"{first.taught} holds no true track to score against: teach it from a flight in AirSim"
        )
    stop = Stop()
    with signals_handled(lambda *_: stop.ask()):
        for trial in due:
            _fly(trial, truth, progress, stop)
    return [*trials]


def _fly(trial: AirSimTrial, truth: Truth, progress: Progress, stop: Stop) -> None:
    """Leaves a RUN folder beside the result."""

    def watch(now: float, message: Message) -> None:
        if message.topic is topics.PROGRESS:
            progress(trial.scenario.weather, message.datum.value)

    plan = make_plan(
        VEHICLE,
        trial.result.with_suffix(""),
        trial.route,
        shipped("config", "missions") / "route.yaml",
        trial.params,
        overwrite=True,
        address=trial.address,
        **trial.scenario.model_dump(include={"weather", "wind"}),
    )
    reset(trial.address, plan.settings.airsim.vehicle)
    with plan.folder_kept_once_flown():
        plan = fly_live(plan, InProcess, watch, stop, start_at_once=True)
    finish_run(plan)
    log = FlightLog.of_bag(plan.bag)
    if stop.request or not len(log.truth) or log.duration_s - log.truth[-1, 0] > 1:
        raise DroneStackError(
            "the flight was stopped, or AirSim fell silent: the same command goes on from there"
        )
    np.savez(trial.result.with_suffix(".npz"), track=log.followed, reference=truth.reference)
    with written_whole(trial.result) as scratch:
        shutil.copyfile(plan.out / "summary.json", scratch)
