"""What differs from an earlier flight or replay of the same recording, and where."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import wrap_angle
from drone_stack.core.stage import TICK_S
from drone_stack.evaluation.replay.results import RESULT_TOPICS, RESULTS, Row, row_of
from drone_stack.pipeline.plan import BAG_NAME, PLAN_NAME
from drone_stack.pipeline.replay.plan import read_json
from drone_stack.recordings.reader import open_recording

SUMMARY_NAME, CHOICES_NAME = "summary.json", "replay.json"
TOLERANCE = 1e-3  # in each column's own unit
SAME_TICK_S = 1e-4  # times since 1970 are rounded
JOINED_WITHIN_S = 1.0
MAX_STRETCHES = 100  # of each result; the last one takes in the rest
CATEGORIES = ("state", "lost", "keyframe", "zone")  # these differ, but not by an amount


class Changes:
    """Reads the earlier RUN's bag in step with the replay."""

    def __init__(self, run: Path) -> None:
        if not (run / SUMMARY_NAME).is_file():
            raise DroneStackError(f"{run} is not a RUN: it has no {SUMMARY_NAME}")
        self._run, self._summary = run, read_json(run / SUMMARY_NAME)
        self._choices = read_json(run / (PLAN_NAME if (run / PLAN_NAME).exists() else CHOICES_NAME))
        self._rows = _rows(run / BAG_NAME)
        self._next = next(self._rows, None)
        self._stretches: dict[str, list[dict[str, Any]]] = {name: [] for name in RESULTS}
        self._shared = self._changed = 0

    def add(self, now: float, time_s: float, row: Row) -> None:
        before: Row = {}
        while self._next is not None and self._next[0] <= now + SAME_TICK_S:
            before = self._next[1] if self._next[0] > now + SAME_TICK_S - TICK_S else {}
            self._next = next(self._rows, None)
        self._shared += bool(before)
        changed = False
        for name, (_, columns) in RESULTS.items():
            size, column = max((_difference(c, before.get(c), row.get(c)), c) for c in columns)
            if size > TOLERANCE:
                changed = True
                worst = {"column": column, "before": before.get(column), "after": row.get(column)}
                self._extend(name, time_s, size, {"at_s": time_s, **worst})
        self._changed += changed

    def summary(self, scores: Mapping[str, Any], choices: Mapping[str, Any]) -> dict[str, Any]:
        if not self._shared:
            raise DroneStackError(f"{self._run} has no results at this recording's times")
        stretches = sorted(itertools.chain(*self._stretches.values()), key=lambda s: s["from_s"])
        shared = {name: self._summary[name] for name in scores if name in self._summary}
        return {
            "changed_ticks": self._changed,
            "changed_choices": _differing(_flat(self._choices, choices), _flat(choices, choices)),
            "changed_scores": _differing(shared, scores),
            "changes": [{k: v for k, v in s.items() if k != "size"} for s in stretches],
        }

    def _extend(self, name: str, time_s: float, size: float, worst: dict[str, Any]) -> None:
        stretches = self._stretches[name]
        apart = not stretches or time_s - stretches[-1]["to_s"] > JOINED_WITHIN_S
        if apart and len(stretches) < MAX_STRETCHES:
            stretches.append({"result": name, "from_s": time_s, "to_s": time_s, "size": 0.0})
        stretches[-1]["to_s"] = time_s
        if size > stretches[-1]["size"]:
            stretches[-1] |= {"size": size, **worst}


def _rows(bag: Path) -> Iterator[tuple[float, Row]]:
    messages = open_recording(bag).messages(RESULT_TOPICS)
    for time, arrivals in itertools.groupby(messages, lambda arrival: arrival[0]):
        yield time, row_of(message for _, message in arrivals)


def _difference(column: str, before: Any, after: Any) -> float:
    if before is None or after is None or column in CATEGORIES:
        return 0.0 if before == after else math.inf
    return float(abs(wrap_angle(after - before) if column.endswith("_rad") else after - before))


def _flat(values: Mapping[str, Any], keys: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Those of `values` that `keys` has too, under dotted names."""
    flat: dict[str, Any] = {}
    for key in filter(values.__contains__, keys):
        if isinstance(values[key], dict) and isinstance(keys[key], dict):
            flat |= _flat(values[key], keys[key], f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}".removeprefix("settings.")] = values[key]
    return flat


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[dict[str, Any]]:
    def same(old: Any, new: Any) -> bool:
        rounded = isinstance(old, float) and isinstance(new, float)  # as a flight's summary is
        return bool(old == new or (rounded and old == round(new, 3)))

    return [
        {"name": name, "before": old, "after": after[name]}
        for name, old in before.items()
        if name in after and not same(old, after[name])
    ]
