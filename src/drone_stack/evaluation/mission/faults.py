"""What can be made to go wrong, and how it is done to a flight in one process."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Frame
from drone_stack.core.stage import Inbox, Message, Stage

NODES = ("denoiser", "locator", "guidance", "avoidance", "landing_zone", "mission", "recorder")

# After these, data goes stale and the drone must begin to stop.
STALING = (
    *("camera frozen", "camera black", "camera blinded", "camera late"),
    *("odometry lost", "odometry jumps", "link drops"),
)
IN_PROCESS = (*STALING, "wrong route", "battery runs down", "Ctrl-C")
ON_ROS = ("killed", "frozen", "SIGTERM", "disk full")

LATE_S = 0.8
JUMP_M = np.array([6.0, -4.0, 2.0])


@dataclass(frozen=True)
class Fault:
    """It begins `after_s` into the mission's `state`."""

    kind: str
    state: str = "following"
    after_s: float = 0.0
    lasts_s: float = float("inf")
    node: str = ""

    @property
    def name(self) -> str:
        return f"{self.node} {self.kind}" if self.kind in ("killed", "frozen") else self.kind

    @property
    def must_stop(self) -> bool:
        needed = self.node not in ("recorder", "landing_zone")
        return self.kind in STALING or (self.kind in ("killed", "frozen") and needed)


class FaultyVehicle(Stage):
    """The vehicle's stage, with what it hears and says spoilt while `kind` is set."""

    def __init__(self, vehicle: Stage) -> None:
        self.inputs, self.outputs, self._vehicle = vehicle.inputs, vehicle.outputs, vehicle
        self.kind: str | None = None
        self._heard = Inbox()

    def step(self, now: float, inbox: Inbox) -> Iterable[Message]:
        linked = self.kind != "link drops"
        self._heard.mark_read()
        for topic in self.inputs if linked else ():
            for datum in inbox.new(topic):
                self._heard.put(topic, datum)
        sent = self._vehicle.step(now, self._heard)
        return [m for m in sent if linked or m.topic in (topics.TRUE_ODOMETRY, topics.TRUE_CONTACT)]

    def close(self) -> None:
        self._vehicle.close()


class SensorFaults:
    """Spoils what the sensors give, before the vehicle's stage sees it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._delayed = rng, deque[Message]()
        self._last_image = np.zeros((1, 1, 3), np.uint8)
        self._jumped = False

    def __call__(self, kind: str | None, now: float, messages: list[Message]) -> list[Message]:
        self._jumped |= kind == "odometry jumps"
        spoilt = []
        while self._delayed and (kind is None or self._delayed[0].datum.stamp <= now - LATE_S):
            spoilt.append(self._delayed.popleft())
        for topic, datum in messages:
            if topic is topics.FRONT_IMAGE and kind == "camera late":
                self._delayed.append(Message(topic, datum))
            elif topic is topics.FRONT_IMAGE:
                spoilt.append(Message(topic, self._frame(kind, datum)))
            elif topic is topics.ODOMETRY and self._jumped:
                spoilt.append(Message(topic, replace(datum, position=datum.position + JUMP_M)))
            elif topic is not topics.ODOMETRY or kind != "odometry lost":
                spoilt.append(Message(topic, datum))
        return spoilt

    def _frame(self, kind: str | None, frame: Frame) -> Frame:
        """A dark or dazzled sensor still has its noise, so no two of those frames are alike."""
        if kind in ("camera black", "camera blinded"):
            noise = self._rng.integers(6, size=frame.image.shape, dtype=np.uint8)
            self._last_image = noise if kind == "camera black" else 255 - noise
        elif kind != "camera frozen":
            self._last_image = frame.image
        return Frame(frame.stamp, self._last_image)
