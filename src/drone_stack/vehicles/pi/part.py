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

    def __init__(
        self, makers: Iterable[Callable[[], Part]], must_land: Callable[[], bool] = lambda: False
    ) -> None:
        """Once `must_land`, the later parts are left out: a dead one would keep the drone up."""
        deadline = time.monotonic() + CONNECT_S
        made: list[Part] = []
        self.all: list[Part] = []
        with ExitStack() as opened:
            for make in makers:
                made.append(make())
                opened.callback(made[-1].close)
            for part in made:
                part.connect(deadline)
                self.all.append(part)
                if must_land():
                    break
            self._opened = opened.pop_all()
        self.sensors = (*(topic for part in made for topic in part.sensors), topics.DIAGNOSTICS)
        self._reported_at = -math.inf

    def sense(self, now: float) -> Iterator[Message]:
        for part in self.all:
            yield from part.sense(now)
        if now - self._reported_at >= HEALTH_PERIOD_S:
            self._reported_at = now
            yield from (Message(topics.DIAGNOSTICS, part.health(now)) for part in self.all)

    def close(self) -> None:
        self._opened.close()
