"""Steering and landing scores on the frames of a recording that have labels."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import cv2

from drone_stack.core import topics
from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import Topic
from drone_stack.evaluation.landing.scores import score_model
from drone_stack.evaluation.replay.results import Row
from drone_stack.evaluation.steering import metrics
from drone_stack.learning.landing.datasets import Pair, read_dataset
from drone_stack.learning.landing.labels import read_legend
from drone_stack.learning.steering.datasets import read_samples
from drone_stack.learning.steering.samples import Sample
from drone_stack.perception.landing.finder import ZoneFinder
from drone_stack.perception.landing.segmenter import GroundSegmenter
from drone_stack.perception.steering.judgement import Judgement, steering_class
from drone_stack.perception.steering.model import Parameters, SteeringModel
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.pipeline.replay.player import Tick
from drone_stack.recordings import images
from drone_stack.recordings.tables import number, read_table


class Labels(Protocol):
    def add(self, tick: Tick, row: Row) -> None: ...

    def scores(self) -> dict[str, float]: ...


def open_labels(path: Path, plan: ReplayPlan, scratch: Path) -> Labels:
    path.stat()
    for_landing = (path / "masks").is_dir() or (path.is_dir() and plan.camera is topics.DOWN_IMAGE)
    stage = "landing_zone" if for_landing else "steering"
    if stage in plan.skipped:
        raise DroneStackError(f"{path} is for {stage}, which is skipped: {plan.skipped[stage]}")
    return (LandingLabels if for_landing else SteeringLabels)(path, plan, scratch)


def steering_parameters(plan: ReplayPlan) -> Parameters:
    model = plan.flight.settings.steering.model
    return SteeringModel(Path(model) if model else None).parameters


class SteeringLabels:
    """Scores what the stage said in flight: on denoised frames, with its risk smoothed."""

    def __init__(self, path: Path, plan: ReplayPlan, scratch: Path) -> None:
        samples = read_samples(path, scratch) if path.is_dir() else _read_frames(path, plan)
        here = [s for s in samples if s.path.resolve().parent == plan.recording.path.resolve()]
        self._labels: dict[str, Sample] = {}
        for sample in here or samples:
            if self._labels.setdefault(_key(sample.path.name), sample) is not sample:
                raise DroneStackError(f"{path} labels the frame '{sample.path.name}' twice")
        self._path, self._plan, self._parameters = path, plan, steering_parameters(plan)
        self._samples: list[Sample] = []
        self._judgements: list[Judgement] = []

    def add(self, tick: Tick, row: Row) -> None:
        sample = self._labels.get(_frame_key(self._plan, tick, topics.FRONT_IMAGE))
        if sample and "collision" in row:
            yaw_rate, limits = row.get("steering_yaw_rate", 0.0), self._parameters
            turn = steering_class(yaw_rate, limits.turn_rad_s)
            self._samples.append(sample)
            self._judgements.append(Judgement(turn, yaw_rate, row["collision"], limits.threshold))

    def scores(self) -> dict[str, float]:
        _note_unused(self._plan, self._path, len(self._samples), self._labels)
        scores = metrics.errors(self._samples, self._judgements)
        for task, counts in metrics.confusions(self._samples, self._judgements).items():
            summary = metrics.summary(task, counts)
            scores |= {f"{task}_{name}": summary[name] for name in summary if name != "task"}
        return scores


class LandingLabels:
    """Scores as `evaluate landing` does, since a recording may give no height for the zones."""

    def __init__(self, path: Path, plan: ReplayPlan, scratch: Path) -> None:
        if (path / "masks").is_dir():
            legend, masks = read_legend(path / "classes.csv"), images.image_files(path / "masks")
            self._labels = {_key(mask.name): (mask, legend) for mask in masks}
        else:
            self._labels = {_key(p.image.name): (p.mask, p.legend) for p in read_dataset(path)}
        self._path, self._plan, self._scratch = path, plan, scratch
        self._pairs: list[Pair] = []

    def add(self, tick: Tick, row: Row) -> None:
        if label := self._labels.get(_frame_key(self._plan, tick, topics.DOWN_IMAGE)):
            file = self._scratch / f"{tick.frames[topics.DOWN_IMAGE]}.png"
            cv2.imwrite(str(file), dict(tick.recorded)[topics.DOWN_IMAGE].image[..., ::-1])
            self._pairs.append(Pair(file, *label, group=""))

    def scores(self) -> dict[str, float]:
        _note_unused(self._plan, self._path, len(self._pairs), self._labels)
        if not self._pairs:
            return {}
        settings = self._plan.flight.settings.landing_zone
        scores = score_model(ZoneFinder(GroundSegmenter(settings.model), settings), self._pairs)
        return {f"landing_{name}": value for name, value in scores.items()}


def _read_frames(table: Path, plan: ReplayPlan) -> list[Sample]:
    samples, by_index = [], isinstance(plan.recording.frame_name(0), int)
    for row in read_table(table, ["frame"], optional=["yaw_rate", "collision"]):
        where = f"{table}, frame {row['frame']}"
        if not {"yaw_rate", "collision"} & row.keys():
            raise DroneStackError(f"{table} has neither a yaw_rate nor a collision column")
        if by_index and not _key(row["frame"]).isdecimal():
            raise DroneStackError(f"{where}: this recording's frames are numbered 0, 1, 2 and on")
        yaw_rate, collision = (
            number(row[name], f"{where}, {name}") if row.get(name) else math.nan
            for name in ("yaw_rate", "collision")
        )
        if collision not in (0, 1) and not math.isnan(collision):
            raise DroneStackError(f"{where}: collision is {row['collision']}, not 0 or 1")
        samples.append(Sample(Path(row["frame"]), "", yaw_rate, collision))
    return samples


def _key(name: str) -> str:
    """A photo's name without its suffix, or a frame's index without leading zeros."""
    name = name.lower()
    stem = Path(name).stem if name.endswith(images.SUFFIXES) else name.removesuffix(".0")
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem


def _frame_key(plan: ReplayPlan, tick: Tick, camera: Topic[Frame]) -> str:
    index = tick.frames.get(camera)
    return "/" if index is None else _key(str(plan.recording.frame_name(index)))


def _note_unused(plan: ReplayPlan, path: Path, used: int, labels: Mapping[str, object]) -> None:
    if used < len(labels):
        plan.recording.note(f"{used} of the {len(labels)} labels in {path} are of replayed frames")
