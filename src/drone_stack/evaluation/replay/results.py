"""What the stack made of one tick, as a row: for `frames.csv`, and for every score."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.geometry import wrap_angle
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.perception.landing.classes import Ground

Row = dict[str, Any]

# The columns of each result, and the topic that it comes from.
RESULTS: dict[str, tuple[Topic[Any], tuple[str, ...]]] = {
    "state": (topics.MISSION_STATE, ("state",)),
    "fix": (topics.FIX, ("lost", "keyframe", "fix_x_m", "fix_y_m", "fix_z_m", "fix_yaw_rad")),
    "pose": (topics.POSE, ("x_m", "y_m", "z_m", "yaw_rad")),
    "progress": (topics.PROGRESS, ("progress",)),
    "collision": (topics.COLLISION, ("collision",)),
    "steering": (topics.STEERING_ADVICE, ("steering_yaw_rate",)),
    "mask": (topics.LANDING_MASK, ("paved_share",)),
    "zone": (topics.LANDING_ZONE, ("zone", "zone_x_m", "zone_y_m")),
    "command": (topics.COMMAND, ("vx", "vy", "vz", "yaw_rate")),
}
PILOT_COLUMNS = tuple(f"pilot_{column}" for column in RESULTS["command"][1])
COLUMNS = (
    *("time_s", "frame", "stamp"),
    *(column for _, columns in RESULTS.values() for column in columns),
    *PILOT_COLUMNS,
)
RESULT_TOPICS = (*(topic for topic, _ in RESULTS.values()), topics.GUIDANCE_COMMAND)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def row_of(messages: Iterable[Message]) -> Row:
    """Without a mission, the command is guidance's."""
    newest = dict(messages)
    if topics.GUIDANCE_COMMAND in newest:
        newest.setdefault(topics.COMMAND, newest[topics.GUIDANCE_COMMAND])
    row: Row = {}
    for name, (topic, columns) in RESULTS.items():
        if topic in newest:
            row.update(zip(columns, _values(name, newest[topic]), strict=False))
    return row


def command_values(command: Command) -> list[float]:
    return [*command.velocity.tolist(), command.yaw_rate]


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
    return round(float(value), 6) + 0.0 if isinstance(value, float) else value


def _values(name: str, datum: Any) -> list[Any]:
    match name:
        case "state":
            return [datum.state]
        case "fix":
            lost = datum.keyframe is None
            return [1] if lost else [0, int(datum.keyframe), *datum.offset, wrap_angle(datum.yaw)]
        case "pose":
            return [*datum.position, wrap_angle(datum.yaw)]
        case "steering":
            return [datum.yaw_rate]
        case "mask":
            return [np.count_nonzero(datum.image == Ground.PAVED) / datum.image.size]
        case "zone":
            return [1, *datum.points[:, :2].mean(axis=0)] if len(datum.points) else [0]
        case "command":
            return command_values(datum)
    return [datum.value]
