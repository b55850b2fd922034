"""Pictures of an evaluation: right and wrong frames with their saliency, and confusions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from drone_stack.core.camera import resize
from drone_stack.core.geometry import Array
from drone_stack.evaluation.steering.metrics import TASK_CLASSES, verdict
from drone_stack.learning.steering.samples import Labels, Sample, spread
from drone_stack.perception.steering.judgement import Judgement
from drone_stack.perception.steering.saliency import overlay
from drone_stack.recordings.images import read_image

COLUMNS = 6


def draw_gallery(
    samples: Sequence[Sample], judgements: Sequence[Judgement], labels: Labels, path: Path
) -> None:
    """A row of right and a row of wrong answers for each task, evenly spaced through the set."""
    rows: dict[tuple[str, bool], list[tuple[Sample, Judgement, tuple[str, str]]]] = {}
    for task in TASK_CLASSES:
        for sample, judgement in zip(samples, judgements, strict=True):
            if classes := verdict(task, sample, judgement, labels):
                wrong = classes[0] != classes[1]
                rows.setdefault((task, wrong), []).append((sample, judgement, classes))
    figure = Figure((2.2 * COLUMNS, 2.0 * len(rows) + 0.1), layout="constrained")
    for row, ((task, wrong), cases) in enumerate(sorted(rows.items())):
        by_label = sorted(cases, key=lambda case: case[2])
        for column, (sample, judgement, (label, answer)) in enumerate(spread(by_label, COLUMNS)):
            image = resize(read_image(sample.path), 320, 240)
            patches = judgement.saliency.get(answer if task == "steering" else task)
            axes = figure.add_subplot(len(rows), COLUMNS, row * COLUMNS + column + 1)
            axes.imshow(image if patches is None else overlay(image, patches))
            axes.set(xticks=[], yticks=[], ylabel="" if column else task)
            title = f"{label}, called {answer}" if wrong else f"{label}, as labelled"
            axes.set_title(title, fontsize=10, color="firebrick" if wrong else "darkgreen")
    figure.savefig(path, dpi=100)


def draw_confusions(counts_by_task: Mapping[str, Array], path: Path) -> None:
    figure = Figure((4 * len(counts_by_task), 3.6), layout="constrained")
    for index, (task, counts) in enumerate(counts_by_task.items(), 1):
        names = TASK_CLASSES[task]
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        axes = figure.add_subplot(1, len(counts_by_task), index)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
        axes.set(title=task, xlabel="answer", ylabel="label")
        axes.set_xticks(range(len(names)), names)
        axes.set_yticks(range(len(names)), names)
        for row in range(len(names)):
            for column in range(len(names)):
                text = f"{counts[row, column]}\n{shares[row, column]:.0%}"
                axes.text(column, row, text, ha="center", va="center")
    figure.savefig(path, dpi=100)
