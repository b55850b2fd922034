"""What a flight is scored and reported by, gathered from its messages or its bag."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Status
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Message

LOGGED = (
    topics.MISSION_STATE,
    topics.VEHICLE_STATUS,
    topics.POSE,
    topics.PATH,
    topics.TRUE_ODOMETRY,
    topics.TRUE_CONTACT,
)


@dataclass
class FlightLog:
    events: list[dict[str, Any]] = field(default_factory=list)  # changes of mission/state
    contacts: list[tuple[float, str]] = field(default_factory=list)
    vehicle_status: str = "landed"
    duration_s: float = 0.0
    route: Array | None = None
    truth: Array = field(default_factory=lambda: np.empty((0, 4)))  # time, x, y, z
    estimated: Array = field(default_factory=lambda: np.empty((0, 4)))

    @classmethod
    def of(cls, messages: Iterable[tuple[float, Message]]) -> "FlightLog":
        log = cls()
        tracks: dict[Any, list[Any]] = {topics.TRUE_ODOMETRY: [], topics.POSE: []}
        for now, (topic, datum) in messages:
            log.duration_s = now
            if topic in tracks:
                tracks[topic].append((datum.stamp, *datum.position))
            elif topic is topics.PATH:
                log.route = datum.points
            elif topic is topics.TRUE_CONTACT:
                log.contacts.append((now, datum.detail))
            elif topic is topics.VEHICLE_STATUS:
                log.vehicle_status = datum.state
            elif topic is topics.MISSION_STATE and log._is_news(datum):
                detail = "" if datum.state == "waiting" else datum.detail
                log.events.append({"time_s": round(now, 2), "state": datum.state, "detail": detail})
        log.truth, log.estimated = (np.array(rows).reshape(-1, 4) for rows in tracks.values())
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
        return "completed" if self.last_state == "completed" else "aborted"

    @property
    def outbound_truth(self) -> Array:
        """The true track, up to any turning back."""
        back = next((e["time_s"] for e in self.events if e["state"] == "returning"), np.inf)
        return np.asarray(self.truth[self.truth[:, 0] <= back])
