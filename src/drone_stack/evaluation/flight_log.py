"""What a flight is scored and reported by, gathered from its messages or its bag."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Status
from drone_stack.core.faults import DeviceFaults
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Message
from drone_stack.recordings.reader import open_recording

TRACKS = (topics.TRUE_ODOMETRY, topics.POSE, topics.ODOMETRY)
LOGGED = (
    *TRACKS,
    topics.MISSION_STATE,
    topics.VEHICLE_STATUS,
    topics.PATH,
    topics.TRUE_CONTACT,
    topics.DIAGNOSTICS,
)


@dataclass
class FlightLog:
    """Every time in it counts from `start_s`."""

    start_s: float = 0.0
    events: list[dict[str, Any]] = field(default_factory=list)  # changes of mission/state
    contacts: list[tuple[float, str]] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)  # of the vehicle's devices
    vehicle_status: str = "landed"
    duration_s: float = 0.0
    route: Array | None = None
    truth: Array = field(default_factory=lambda: np.empty((0, 4)))  # time, x, y, z
    estimated: Array = field(default_factory=lambda: np.empty((0, 4)))
    odometry: Array = field(default_factory=lambda: np.empty((0, 4)))

    @classmethod
    def of_bag(cls, bag: Path) -> "FlightLog":
        """From its first message on: a real vehicle's stamps count from 1970."""
        recording = open_recording(bag)
        start_s = next((now for now, _ in recording.messages()), 0.0)
        return cls.of(recording.messages(LOGGED), start_s)

    @classmethod
    def of(cls, messages: Iterable[tuple[float, Message]], start_s: float = 0.0) -> "FlightLog":
        log, faults = cls(start_s), DeviceFaults()
        tracks: dict[Any, list[Any]] = {t: [] for t in TRACKS}
        for arrival, (topic, datum) in messages:
            log.duration_s = now = arrival - start_s
            if topic in tracks:
                tracks[topic].append((datum.stamp - start_s, *datum.position))
            elif topic is topics.PATH:
                log.route = datum.points
            elif topic is topics.TRUE_CONTACT:
                log.contacts.append((now, datum.detail))
            elif topic is topics.DIAGNOSTICS and faults.is_new(datum):
                log.faults.append((now, f"{datum.source}: {datum.message}"))
            elif topic is topics.VEHICLE_STATUS:
                log.vehicle_status = datum.state
            elif topic is topics.MISSION_STATE and log._is_news(datum):
                detail = "" if datum.state == "waiting" else datum.detail
                log.events.append({"time_s": round(now, 2), "state": datum.state, "detail": detail})
        log.truth, log.estimated, log.odometry = (np.reshape(tracks[t], (-1, 4)) for t in TRACKS)
        return log

    def _is_news(self, status: Status) -> bool:
        """Reasons for waiting are not: they are sensors starting up one by one."""
        if status.state != self.last_state:
            return True
        return status.state != "waiting" and status.detail != self.events[-1]["detail"]

    @property
    def last_state(self) -> str | None:
        return self.events[-1]["state"] if self.events else None

    @property
    def outcome(self) -> str:
        if self.vehicle_status == "crashed":
            return "crashed"
        only_watched = not (self.events or len(self.odometry))  # a rig that cannot fly
        return "completed" if self.last_state == "completed" or only_watched else "aborted"

    @property
    def track(self) -> Array:
        """The best that is known of where it went."""
        return self.truth if len(self.truth) else self.odometry

    @property
    def outbound_truth(self) -> Array:
        """The true track, up to any turning back."""
        back = next((e["time_s"] for e in self.events if e["state"] == "returning"), np.inf)
        return np.asarray(self.truth[self.truth[:, 0] <= back])

    @property
    def followed(self) -> Array:
        """The true track along the route: only the start, if it never set out."""
        rows = self.during(("following",), self.truth)
        return rows if len(rows) else self.truth[:1]

    def during(self, states: Container[str], rows: Array) -> Array:
        """The `rows` from when the mission first enters one of `states` until it last leaves."""
        times = [event["time_s"] for event in self.events] + [np.inf]
        inside = [i for i, event in enumerate(self.events) if event["state"] in states]
        if not inside:
            return rows[:0]
        return np.asarray(
            rows[(rows[:, 0] >= times[inside[0]]) & (rows[:, 0] <= times[inside[-1] + 1])]
        )
