"""Scores of judgements against labels. A score that the labels cannot give is left out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.learning.steering.samples import TURN_BY_LABELS, Labels, Sample
from drone_stack.perception.steering.judgement import CLASSES, Judgement, steering_class

Row = dict[str, Any]
TASK_CLASSES = {"steering": CLASSES, "collision": ("free", "blocked")}


def verdict(
    task: str, sample: Sample, judgement: Judgement, labels: Labels = "ours"
) -> tuple[str, str] | None:
    """The true class and the answer; None for a frame without that task's label."""
    if math.isnan(sample.yaw_rate if task == "steering" else sample.collision):
        return None
    if task == "steering":
        return steering_class(sample.yaw_rate, TURN_BY_LABELS[labels]), judgement.steering
    return TASK_CLASSES[task][int(sample.collision)], TASK_CLASSES[task][judgement.blocked]


def confusion(truth: Sequence[str], answers: Sequence[str], classes: Sequence[str]) -> Array:
    """Counts, with a row for each true class and a column for each answer."""
    counts = np.zeros((len(classes), len(classes)), int)
    for true, answer in zip(truth, answers, strict=True):
        counts[classes.index(true), classes.index(answer)] += 1
    return counts


def per_class(counts: Array) -> tuple[Array, Array, Array]:
    """Precision, recall and F1; 0 where nothing was answered or labelled."""
    hits, answered, labelled = np.diag(counts), counts.sum(axis=0), counts.sum(axis=1)
    precision, recall = hits / np.maximum(answered, 1), hits / np.maximum(labelled, 1)
    return precision, recall, 2 * hits / np.maximum(answered + labelled, 1)


def macro_f1(counts: Array) -> float:
    """Over the classes that were labelled or answered."""
    return float(per_class(counts)[2][counts.sum(axis=0) + counts.sum(axis=1) > 0].mean())


def area_under_roc(risks: Array, blocked: Array) -> float:
    """The chance that a blocked frame outranks a free one, a tie counting half."""
    free, positive = np.sort(risks[~blocked]), risks[blocked]
    if not len(free) or not len(positive):
        return math.nan
    below = np.searchsorted(free, positive, "left") + np.searchsorted(free, positive, "right")
    return float(below.mean() / (2 * len(free)))


def confusions(
    samples: Sequence[Sample], judgements: Sequence[Judgement], labels: Labels = "ours"
) -> dict[str, Array]:
    """Of each task that has labels."""
    pairs, tasks = list(zip(samples, judgements, strict=True)), {}
    for task, classes in TASK_CLASSES.items():
        if verdicts := [each for pair in pairs if (each := verdict(task, *pair, labels))]:
            truth, answers = zip(*verdicts, strict=True)
            tasks[task] = confusion(truth, answers, classes)
    if labels == "paper" and "steering" in tasks:
        # It calls a positive yaw rate "right". Only its tables are renamed.
        tasks["steering"] = tasks["steering"][::-1, ::-1]
    return tasks


def class_rows(task: str, counts: Array) -> list[Row]:
    """Each class's label count, scores and row of the confusion matrix."""
    classes = TASK_CLASSES[task]
    return [
        {"task": task, "class": name, "frames": int(row.sum())}
        | dict(zip(("precision", "recall", "f1"), map(float, scores), strict=True))
        | {f"as_{answer}": int(count) for answer, count in zip(classes, row, strict=True)}
        for name, row, *scores in zip(classes, counts, *per_class(counts), strict=True)
    ]


def summary(task: str, counts: Array) -> Row:
    majority = np.zeros_like(counts)
    majority[:, counts.sum(axis=1).argmax()] = counts.sum(axis=1)
    return {
        "task": task,
        "frames": int(counts.sum()),
        "accuracy": float(np.trace(counts) / counts.sum()),
        "macro_f1": macro_f1(counts),
        "weighted_f1": float(per_class(counts)[2] @ counts.sum(axis=1) / counts.sum()),
        "majority_accuracy": float(np.trace(majority) / counts.sum()),
        "majority_macro_f1": macro_f1(majority),
    }


def errors(samples: Sequence[Sample], judgements: Sequence[Judgement]) -> Row:
    """The scores that need no threshold."""
    pairs, row = list(zip(samples, judgements, strict=True)), {}
    if yaws := [j.yaw_rate - s.yaw_rate for s, j in pairs if not math.isnan(s.yaw_rate)]:
        row["yaw_mae_rad_s"] = float(np.abs(yaws).mean())
        row["yaw_rmse_rad_s"] = float(np.sqrt(np.square(yaws).mean()))
    if risks := [(j.collision, s.collision) for s, j in pairs if not math.isnan(s.collision)]:
        risk, blocked = np.array(risks).T
        row["collision_auc"] = area_under_roc(risk, blocked == 1)
    if ratios := [j.room / s.room for s, j in pairs if s.room and j.room is not None]:
        row["clearance_median_error"] = float(np.median(np.abs(np.array(ratios) - 1)))
    return row


def correlation(first: Sequence[float], second: Sequence[float]) -> float:
    varied = min(np.ptp(first), np.ptp(second)) > 0
    return float(np.corrcoef(first, second)[0, 1]) if varied else math.nan
