"""What the Pi's cameras, its IMU and its autopilot have in common."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Protocol

from drone_stack.core import topics
from drone_stack.core.data import Diagnostic
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.vehicles.contract import CONNECT_S

HEALTH_PERIOD_S = 1.0


class Part(Protocol):
    """It begins to connect when it is made."""

    sensors: tuple[Topic[Any], ...]

    def connect(self, deadline: float) -> None:
        """Wait for it until `deadline` on time.monotonic, or name it in a DroneStackError."""

    def sense(self, now: float) -> list[Message]: ...

    def health(self, now: float) -> Diagnostic: ...

    def close(self) -> None: ...


class Parts:
    """Several, connected side by side, so that a silent one is named in time."""

    def __init__(self, makers: Iterable[Callable[[], Part]]) -> None:
        deadline = time.monotonic() + CONNECT_S
        self.all: list[Part] = []
        with ExitStack() as opened:
            for make in makers:
                self.all.append(make())
                opened.callback(self.all[-1].close)
            for part in self.all:
                part.connect(deadline)
            self._opened = opened.pop_all()
        self.sensors = (*(topic for part in self.all for topic in part.sensors), topics.DIAGNOSTICS)
        self._reported_at = -math.inf

    def sense(self, now: float) -> Iterator[Message]:
        for part in self.all:
            yield from part.sense(now)
        if now - self._reported_at >= HEALTH_PERIOD_S:
            self._reported_at = now
            yield from (Message(topics.DIAGNOSTICS, part.health(now)) for part in self.all)

    def close(self) -> None:
        self._opened.close()
