"""Closed-loop flights through the corridors, with every model behind the same stage."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import joblib
import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Frame, Status
from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.core.progress import Progress, silent
from drone_stack.core.stage import TICK_S, Message
from drone_stack.evaluation.steering.judges import load_contender
from drone_stack.evaluation.steering.metrics import Row
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.navigation.steering.stage import EXPLORING, SteeringStage
from drone_stack.perception.denoiser import denoise
from drone_stack.perception.steering.judgement import Judge
from drone_stack.pipeline.runner import Runner
from drone_stack.simulation.corridors_layout import Layout, corridor_layout
from drone_stack.simulation.corridors_pilot import Pilot
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator

Outcome = Literal["finished", "contact", "stuck", "timeout"]
PATIENCE = 4.0  # times what the course would take at full speed


class Flight(NamedTuple):
    outcome: Outcome
    duration_s: float
    progress: float  # share of the pilot's line that was reached
    track: Array  # (n, 3), true


def _tick(simulator: Simulator, runner: Runner, now: float) -> bool:
    """Sensors in, and commands out. Whether the stage reports being stuck."""
    for topic, datum in simulator.advance(now):
        if topic == topics.FRONT_IMAGE:
            topic, datum = topics.DENOISED, Frame(datum.stamp, denoise(datum.image))
        runner.deliver(Message(topic, datum))
    sent = dict(runner.tick(now))
    if topics.STEERING_COMMAND in sent:
        simulator.drone.command(sent[topics.STEERING_COMMAND])
    return topics.STEERING_STATUS in sent and sent[topics.STEERING_STATUS].state == "failed"


def _share_reached(layout: Layout, track: Array) -> float:
    line = Pilot(layout).line()
    nearest = np.linalg.norm(track[:, None, :2] - line, axis=2).argmin(axis=1)
    return float(nearest.max() / len(line))


def fly_course(
    scenario: Scenario, judge: Judge, settings: SteeringSettings, patience: float = PATIENCE
) -> Flight:
    """From a hover over the start until the goal, the first contact, or giving up."""
    layout, runner = corridor_layout(scenario.seed), Runner([SteeringStage(settings, judge)])
    runner.deliver(Message(topics.MISSION_STATE, Status(0.0, EXPLORING)))
    track: list[Array] = []
    outcome: Outcome | None = None
    with closing(Simulator(scenario)) as simulator:
        x, y, turn_deg = scenario.upsets.start
        start = np.array([x, y, simulator.world.airframe.takeoff_height_m])
        simulator.place(start, math.radians(turn_deg), flying=True)
        while outcome is None:
            now = len(track) * TICK_S
            stuck = _tick(simulator, runner, now)
            track.append(simulator.drone.truth(now).position)
            if simulator.drone.contacts:
                outcome = "contact"
            elif layout.finished(track[-1][:2]):
                outcome = "finished"
            elif now > patience * layout.length_m / settings.speed:
                outcome = "timeout"
            elif stuck:
                outcome = "stuck"
    progress = 1.0 if outcome == "finished" else _share_reached(layout, np.array(track))
    return Flight(outcome, now, progress, np.array(track))


def _fly(scenario: Scenario, model: Path, clearance: bool, settings: SteeringSettings) -> Flight:
    judge = load_contender(model)
    if clearance:
        return fly_course(scenario, judge, settings)
    return fly_course(scenario, lambda image: replace(judge(image), room=None), settings)


def bench_avoid(
    model: Path,
    scenarios: Sequence[Scenario],
    settings: SteeringSettings,
    clearance: bool = True,
    jobs: int = 1,
    progress: Progress = silent,
) -> Row:
    tasks = (joblib.delayed(_fly)(each, model, clearance, settings) for each in scenarios)
    flights: list[Flight] = []
    for flight in joblib.Parallel(jobs, return_as="generator")(tasks):
        flights.append(flight)
        progress(model.name, len(flights) / len(scenarios))
    outcomes = Counter(flight.outcome for flight in flights)
    metres = sum(arc_lengths(flight.track)[-1] for flight in flights)
    failed = (s.seed for s, f in zip(scenarios, flights, strict=True) if f.outcome != "finished")
    return {
        "method": model.name,
        "courses": len(flights),
        **{name: outcomes[name] for name in ("finished", "contact", "stuck", "timeout")},
        "progress": float(np.mean([flight.progress for flight in flights])),
        "mean_speed": float(metres / sum(flight.duration_s for flight in flights)),
        "failed_seeds": " ".join(map(str, failed)),
    }
