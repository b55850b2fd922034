"""The paper's experiment: every method through the same worlds, weathers and winds."""

import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from drone_stack.core.progress import Progress
from drone_stack.evaluation.route.methods import ALL_METHODS
from drone_stack.evaluation.route.trial import Trial
from drone_stack.simulation.scenario import Scenario

MEANS = ("cross_track_rms_m", "mean_speed", "duration_s", "distance_m")


def plan_trials(
    out: Path, methods: Sequence[str], scenarios: Sequence[Scenario], all_worlds: bool
) -> list[Trial]:
    """Networks trained from scratch get only the first world, unless `all_worlds`."""
    return [
        Trial(out, name, scenario)
        for name, scenario in itertools.product(methods, scenarios)
        if all_worlds or scenario.seed == scenarios[0].seed or not ALL_METHODS[name].slow_to_teach
    ]


def run_trials(trials: Sequence[Trial], jobs: int, progress: Progress) -> None:
    """Whatever is already in the trials' folder is not done again."""
    phases: dict[str, tuple[Callable[[Trial], None], Iterable[Trial]]] = {
        "recording": (Trial.record, {trial.bag: trial for trial in trials}.values()),
        "teaching": (Trial.teach, {trial.route: trial for trial in trials}.values()),
        "flying": (Trial.fly, trials),
    }
    for task, (job, chosen) in phases.items():
        calls = [joblib.delayed(job)(trial) for trial in chosen]
        progress(task, 0)
        for done, _ in enumerate(joblib.Parallel(jobs, return_as="generator_unordered")(calls), 1):
            progress(task, done / len(calls))


def table(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """A row for each method and weather, over the worlds."""
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.name, trial.scenario.weather), []).append(trial)
    rows = []
    for (name, weather), group in groups.items():
        results = [json.loads(trial.result.read_text()) for trial in group]
        column = {key: [result[key] for result in results] for key in results[0]}
        rows.append(
            {
                "method": name,
                "privileged": group[0].method.privileged,
                "weather": weather,
                "flights": len(group),
                "completed": column["outcome"].count("completed"),
                "gates_passed": float(np.mean(column.get("gates_passed", 0))),
                "gates_total": results[0].get("gates_total", 0),
                "contacts": sum(column["contacts"]),
                "hausdorff_m": float(np.mean(column["hausdorff_m"])),
                "worst_hausdorff_m": max(column["hausdorff_m"]),
                **{key: float(np.mean(column[key])) for key in MEANS},
            }
        )
    return rows
