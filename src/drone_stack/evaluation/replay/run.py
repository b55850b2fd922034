"""A replay from its first tick to its RUN folder."""

import csv
import json
import math
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.progress import Progress, silent
from drone_stack.core.stage import TICK_S
from drone_stack.evaluation.replay.changes import CHOICES_NAME, SUMMARY_NAME, Changes
from drone_stack.evaluation.replay.labels import open_labels
from drone_stack.evaluation.replay.log import ReplayLog
from drone_stack.evaluation.replay.pace import latency_scores
from drone_stack.evaluation.replay.requirements import Requirement
from drone_stack.evaluation.replay.results import COLUMNS, Row, as_cell
from drone_stack.evaluation.replay.scores import Known, score_replay
from drone_stack.evaluation.replay.truth import check_same_clock
from drone_stack.pipeline.graph import RECORDED
from drone_stack.pipeline.plan import BAG_NAME
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.pipeline.replay.player import Player, Tick
from drone_stack.pipeline.replay.stages import Ticks, replay_in_process
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.recorder import Recorder
from drone_stack.reports.page import write_report

VERSION = 1
FLUSH_PERIOD_S = 30.0  # a replay can be made again, so it need not survive a power cut


@dataclass(frozen=True)
class Replay:
    plan: ReplayPlan
    known: Known = field(default_factory=Known)
    labels: Sequence[Path] = ()
    against: Path | None = None
    requirements: Sequence[Requirement] = ()
    rate: float = math.inf  # times real time, at most
    graph: Callable[[ReplayPlan, Iterable[Tick]], Ticks] = replay_in_process

    def run(self, out: Path, progress: Progress = silent) -> dict[str, Any]:
        """Returns the summary and the timing as one. `out` appears only once it is whole."""
        plan, log, began = self.plan, ReplayLog(self.plan), time.monotonic()
        with written_whole(out) as folder, tempfile.TemporaryDirectory() as scratch:
            labels = [open_labels(path, plan, Path(scratch)) for path in self.labels]
            changes = Changes(self.against) if self.against else None
            player = Player(plan.recording, plan.played)
            for tick, row in self._written(player, log, folder, progress):
                for labelled in labels:
                    labelled.add(tick, row)
                if changes:
                    changes.add(tick.now, log.duration_s, row)

            scored = score_replay(plan, log, self.known, player.frame_counts[plan.camera], folder)
            for labelled in labels:
                scored.scores |= labelled.scores()
            scores = _plain({"version": VERSION, **scored.scores})
            choices = plan.flight.model_dump(mode="json", include={"route", "mission", "settings"})
            summary = scores | _plain(changes.summary(scores, choices) if changes else {})
            summary["stages"] = plan.stages
            summary["skipped"] = [{"stage": name, "why": why} for name, why in plan.skipped.items()]
            summary |= {"notices": plan.recording.notices, "events": scored.events}

            timing = {"times_real_time": round(log.duration_s / (time.monotonic() - began), 1)}
            for name in filter(log.latencies.__contains__, plan.stages):
                timing |= latency_scores(name, log.latencies[name])
            checks = [requirement.check(summary | timing) for requirement in self.requirements]
            whole = summary | timing | ({"requirements": checks} if checks else {})

            source = str(plan.recording.path.resolve())
            _write_json(folder / CHOICES_NAME, {"version": VERSION, "recording": source, **choices})
            _write_json(folder / SUMMARY_NAME, summary)
            _write_json(folder / "timing.json", {"version": VERSION, **timing})
            progress("report", 0.0)
            shown = {"subtitle": f"Replay of {source}", "start_s": log.start_s or 0.0}
            record = scored.record(out.resolve().name, whole, bag=folder / BAG_NAME, **shown)
            write_report(folder / "report.html", record)
            progress("report", 1.0)
        return whole

    def _written(
        self, player: Player, log: ReplayLog, folder: Path, progress: Progress
    ) -> Iterable[tuple[Tick, Row]]:
        """Each tick, once it is in the bag and in `frames.csv`."""
        plan, due = self.plan, -math.inf
        with ExitStack() as stack:
            recorder = Recorder(folder / BAG_NAME, RECORDED, flush_period_s=FLUSH_PERIOD_S)
            bag = stack.enter_context(closing(Runner([recorder])))
            file = (folder / "frames.csv").open("w", encoding="utf-8", errors="replace", newline="")
            table = csv.DictWriter(stack.enter_context(file), COLUMNS)
            table.writeheader()
            for tick in stack.enter_context(closing(self.graph(plan, player))):
                if log.start_s is None and self.known.truth is not None:
                    check_same_clock(self.known.truth, tick.now)
                row, kept = log.add(tick)
                for message in kept:
                    bag.deliver(message)
                bag.tick(tick.now)
                if recorder.failure:
                    break
                if "frame" in row:
                    table.writerow({column: as_cell(value) for column, value in row.items()})
                    if count := plan.recording.frame_count:
                        progress("replaying", min((tick.frames[plan.camera] + 1) / count, 1.0))
                yield tick, row
                if (wait_s := due - time.monotonic()) > 0:
                    time.sleep(wait_s)
                due = max(due, time.monotonic()) + TICK_S / self.rate
        if recorder.failure:
            raise DroneStackError(recorder.failure)
        if not len(log.frames):
            raise DroneStackError(f"{plan.recording.path}: no frame can be read from it")


def _plain(value: Any) -> Any:
    """For JSON: rounded, and without the scores that could not be measured."""
    if isinstance(value, dict):
        measured = (k for k, v in value.items() if not isinstance(v, float) or math.isfinite(v))
        return {key: _plain(value[key]) for key in measured}
    if isinstance(value, list):
        return list(map(_plain, value))
    return round(float(value), 6) if isinstance(value, float) else value


def _write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=1) + "\n")
