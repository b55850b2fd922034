"""What is kept of each tick, for the scores and the report."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Odometry, Pose
from drone_stack.core.geometry import Array, wxyz_from_rotation
from drone_stack.core.stage import Message
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.replay.results import (
    PILOT_COLUMNS,
    RESULTS,
    Row,
    command_values,
    row_of,
)
from drone_stack.learning.steering.bags import MAX_GAP_S
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.pipeline.replay.player import Tick
from drone_stack.pipeline.replay.stages import Latency

POSE_PERIOD_S = {topics.TRUE_ODOMETRY: 0.019, topics.ODOMETRY: 0.095, topics.POSE: 1e-6}
PLOTTED = ("lost", "collision", "zone")
STATUSES = (topics.MISSION_STATE, topics.VEHICLE_STATUS)


class ReplayLog:
    def __init__(self, plan: ReplayPlan) -> None:
        self._plan = plan
        self.start_s: float | None = None
        self.duration_s = 0.0
        self.poses = {topic: Columns(8) for topic in POSE_PERIOD_S}  # as in a TUM file
        self.frames = Columns(2)  # stamp and index
        self.commands = Columns(9)  # time, then ours and the pilot's
        self.plotted = {column: Columns(2) for column in PLOTTED}  # time and value
        self.latencies: dict[str, Columns] = defaultdict(partial(Columns, 1))
        self._changes: list[tuple[float, Message]] = []
        self._states: dict[Any, tuple[str, str]] = {}
        self._posed_at = dict.fromkeys(POSE_PERIOD_S, -math.inf)
        self._pilot: Command | None = None

    def add(self, tick: Tick) -> tuple[Row, list[Message]]:
        """The tick's row, and what of it belongs in the replay's own bag."""
        self.start_s = tick.now if self.start_s is None else self.start_s
        self.duration_s = round(tick.now - self.start_s, 3)
        kept = []
        for topic, datum in tick.recorded:
            if (
                topic is self._plan.pilot
            ):  # dated by its arrival: a ground station has its own clock
                self._pilot = replace(datum, stamp=tick.now)
            if topic not in (topics.COMMAND, topics.MISSION_REQUEST):  # the replay sends its own
                kept.append(Message(topic, datum))
        for topic, datum in tick.sent:
            if isinstance(datum, Latency):  # it differs from run to run, as the bag must not
                self.latencies[datum.source].add(datum.seconds)
            else:
                kept.append(Message(topic, datum))
        for message in kept:
            self._keep(message)
        row = {"time_s": self.duration_s, **row_of(kept)}
        if (index := tick.frames.get(self._plan.camera)) is not None:
            stamp = dict(tick.recorded)[self._plan.camera].stamp
            row |= {"frame": self._plan.recording.frame_name(index), "stamp": stamp}
            self.frames.add(stamp, index)
        for column in filter(row.__contains__, PLOTTED):
            self.plotted[column].add(tick.now, row[column])
        if self._pilot and tick.now - self._pilot.stamp <= MAX_GAP_S:
            row.update(zip(PILOT_COLUMNS, pilots := command_values(self._pilot), strict=True))
            if (yaw_rate := row.get("yaw_rate", row.get("steering_yaw_rate"))) is not None:
                velocity = (row.get(column, math.nan) for column in RESULTS["command"][1][:3])
                self.commands.add(tick.now, *velocity, yaw_rate, *pilots)
        return row, kept

    def flight_log(self) -> FlightLog:
        """Without tracks. Its times count from the replay's start."""
        return FlightLog.of(self._changes)

    def _keep(self, message: Message) -> None:
        topic, datum = message
        if topic in POSE_PERIOD_S:
            if datum.stamp - self._posed_at[topic] >= POSE_PERIOD_S[topic]:
                self._posed_at[topic] = datum.stamp
                self.poses[topic].add(datum.stamp, *datum.position, *_xyzw(datum))
        elif topic in (topics.PATH, topics.TRUE_CONTACT):
            self._changes.append((self.duration_s, message))
        elif topic in STATUSES and self._states.get(topic) != (datum.state, datum.detail):
            self._states[topic] = datum.state, datum.detail
            self._changes.append((self.duration_s, message))


def _xyzw(pose: Pose | Odometry) -> Array:
    if isinstance(pose, Pose):
        return np.array([0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)])
    return wxyz_from_rotation(pose.attitude)[[1, 2, 3, 0]]
