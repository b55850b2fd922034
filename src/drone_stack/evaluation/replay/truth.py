"""What really happened, from the files that a user gives, and the flight's path against it."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.replay.trajectory import coarseness, path_scores
from drone_stack.evaluation.route import metrics
from drone_stack.recordings.reader import BAG_SUFFIXES, open_recording
from drone_stack.recordings.tables import number, read_table
from drone_stack.recordings.tum import COLUMNS, read_tum
from drone_stack.simulation.course import Gate

GATE_COLUMNS = ("x", "y", "z", "yaw_deg", "opening_m")
MAX_GATES = 1000
LONGEST_RECORDING_S = 86_400.0
LONGEST_PERIOD_S = 2.0  # of true poses; milliseconds or nanoseconds would give more


@dataclass(frozen=True)
class Course:
    """What a true track is measured against, in the truth's frame."""

    reference: Array  # (n, 3)
    gates: tuple[Gate, ...]  # path errors count from the first to the last

    def path_scores(self, track: Array) -> dict[str, float]:
        """Of rows of time, x, y and z."""
        if len(self.gates) < 2:
            return path_scores(track[:, 1:], self.reference)
        unit_m = coarseness(track[:, 1:], self.reference)
        gates = [replace(gate, centre=gate.centre / unit_m) for gate in self.gates]
        lines = track[:, 1:] / unit_m, self.reference / unit_m
        errors = asdict(metrics.path_errors(track[:, 0], *lines, gates))
        return {name: unit_m * value for name, value in errors.items()}


def read_truth(path: Path, offset_s: float) -> Columns:
    poses = read_tum(path, offset_s)
    if len(poses) > 1 and (period := np.median(np.diff(poses[:, 0]))) > LONGEST_PERIOD_S:
        raise DroneStackError(f"{path}: its timestamps are {period:g} apart: give them in seconds")
    return Columns.of(len(COLUMNS), [poses])


def read_reference(path: Path, truth_topic: str | None) -> Array:
    """The teaching flight's true track (n, 3): a TUM file, or a bag that has a truth topic."""
    if path.is_file() and not path.name.lower().endswith(BAG_SUFFIXES):
        return read_tum(path)[:, 1:4]
    recording = open_recording(path, more_topics={topics.TRUE_ODOMETRY: truth_topic})
    points = [message.datum.position for _, message in recording.messages([topics.TRUE_ODOMETRY])]
    if not points:
        raise DroneStackError(f"{path} has no truth topic: give its track as a TUM file")
    return np.array(points)


def read_gates(path: Path) -> tuple[Gate, ...]:
    rows = read_table(path, GATE_COLUMNS)
    if len(rows) > MAX_GATES:
        raise DroneStackError(f"{path} has over {MAX_GATES} gates")
    gates = []
    for index, row in enumerate(rows, 1):
        where = f"{path}, gate {index}"
        *centre, yaw_deg, opening_m = (number(row[key], f"{where}, {key}") for key in GATE_COLUMNS)
        if opening_m <= 0:
            raise DroneStackError(f"{where}: opening_m must be above 0")
        gates.append(Gate(np.array(centre), math.radians(yaw_deg), opening_m))
    return tuple(gates)


def check_same_clock(truth: Columns, start_s: float) -> None:
    """At a replay's start, rather than after it."""
    first, last = truth.time(0), truth.time(-1)
    if last < start_s or first > start_s + LONGEST_RECORDING_S:
        raise DroneStackError(
            f"the truth runs from {first:.1f} to {last:.1f} s, but the recording starts at "
            f"{start_s:.1f} s: give times in seconds, or shift them with --truth-offset"
        )
