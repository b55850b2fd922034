"""Training curves."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from drone_stack.core.files import written_whole

COLUMNS = 3


def plot_history(history: list[dict[str, float]], path: Path) -> None:
    """One panel for each logged quantity against the step, in the format of `path`'s suffix."""
    names = list(dict.fromkeys(name for row in history for name in row if name != "step"))
    columns = min(max(len(names), 1), COLUMNS)
    rows = max(math.ceil(len(names) / columns), 1)
    figure = Figure(figsize=(3.6 * columns, 2.6 * rows), layout="constrained")
    steps = [row.get("step", index) for index, row in enumerate(history, 1)]
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot(steps, [row.get(name, math.nan) for row in history], marker=".")
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("step")
        axes.grid(alpha=0.3)
    with written_whole(path) as scratch:
        figure.savefig(scratch, dpi=100)
