"""The paper's figures: trajectories, time series, cross-track error and training curves."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from drone_stack.core.geometry import arc_lengths
from drone_stack.evaluation.route import metrics
from drone_stack.evaluation.route.trial import Trial
from drone_stack.learning.locator.teach import HISTORY_FILE

PANELS = ("Trajectory: y against x, m", "x, m", "y, m", "z, m", "Cross-track error, m")


def plot_flights(trials: Sequence[Trial], path: Path) -> None:
    """The first world's flights: a column for each weather."""
    trials = [trial for trial in trials if trial.bag == trials[0].bag]
    weathers = list(dict.fromkeys(trial.scenario.weather for trial in trials))
    figure = Figure((5.5 * len(weathers) + 2, 14), layout="constrained")
    columns = figure.subplots(len(PANELS), len(weathers), squeeze=False).T
    for weather, axes in zip(weathers, columns, strict=True):
        for trial in (trial for trial in trials if trial.scenario.weather == weather):
            with np.load(trial.result.with_suffix(".npz")) as saved:
                times, track, reference = (
                    saved["track"][:, 0],
                    saved["track"][:, 1:],
                    saved["reference"],
                )
            axes[0].plot(*track.T[:2], label=trial.name, linewidth=1)
            for axis, values in zip(axes[1:4], track.T, strict=True):
                axis.plot(times, values, linewidth=1)
            errors = metrics.distances_to(metrics.densified(reference), track)
            axes[4].semilogy(arc_lengths(track), np.maximum(errors, 0.01), linewidth=0.8)
        axes[0].plot(*reference.T[:2], "k:", label="taught")
        for axis, title, across in zip(axes, PANELS, ("", "s", "s", "s", "m flown"), strict=True):
            axis.set(title=f"{title} ({weather})", xlabel=across)
    figure.legend(*columns[0][0].get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=80)


def plot_training(trials: Sequence[Trial], path: Path) -> None:
    """Each network's error on views that it was not trained on, in the first world."""
    figure = Figure((8, 4.5), layout="constrained")
    axis = figure.subplots()
    taught = {
        t.route: t.name for t in reversed(trials) if t.bag == trials[0].bag and t.method.recipe
    }
    for route, name in reversed(taught.items()):
        with (route / HISTORY_FILE).open() as file:
            rows = list(csv.DictReader(file))
        steps, errors = ([float(row[key]) for row in rows] for key in ("step", "position_m"))
        axis.semilogy(steps, errors, label=name)
    axis.set(xlabel="step", ylabel="median position error, m")
    if taught:
        axis.legend()
        figure.savefig(path, dpi=80)
