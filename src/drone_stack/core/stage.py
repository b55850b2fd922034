"""A stage is plain logic with declared ports. ROS nodes and the one-process runner drive it."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from drone_stack.core.topics import D, Topic


class Message(NamedTuple):
    topic: Topic[Any]
    datum: Any


class Inbox:
    """What a stage has received: all since its last step, and the newest of each topic."""

    def __init__(self) -> None:
        self._unread: dict[Topic[Any], list[Any]] = defaultdict(list)
        self._newest: dict[Topic[Any], Any] = {}

    def put(self, topic: Topic[D], datum: D) -> None:
        self._unread[topic].append(datum)
        self._newest[topic] = datum

    def new(self, topic: Topic[D]) -> list[D]:
        """What arrived since the stage's last step, oldest first."""
        return self._unread.get(topic, [])

    def latest(self, topic: Topic[D]) -> D | None:
        return self._newest.get(topic)

    def age(self, topic: Topic[Any], now: float) -> float:
        """Seconds since the newest datum was captured; inf if there has been none."""
        datum = self._newest.get(topic)
        return math.inf if datum is None else float(now - datum.stamp)

    def fresh(self, topic: Topic[D], now: float, max_age_s: float) -> D | None:
        """The newest datum, unless it is too old, or as far in the future: another clock's."""
        return self.latest(topic) if abs(self.age(topic, now)) <= max_age_s else None

    def has_news(self) -> bool:
        return bool(self._unread)

    def mark_read(self) -> None:
        self._unread.clear()


class Stage(ABC):
    """Reads no clock and touches no network: time and data are arguments."""

    inputs: tuple[Topic[Any], ...] = ()
    outputs: tuple[Topic[Any], ...] = ()
    trigger: Topic[Any] | None = None  # steps when this arrives; None steps on every tick

    @abstractmethod
    def step(self, now: float, inbox: Inbox) -> Iterable[Message]: ...

    def close(self) -> None:  # noqa: B027 - most stages hold nothing
        """Release files and devices."""


def step_if_due(stage: Stage, now: float, inbox: Inbox) -> list[Message]:
    """The one rule for when a stage runs."""
    if stage.trigger is not None and not inbox.new(stage.trigger):
        return []
    messages = list(stage.step(now, inbox))
    inbox.mark_read()
    return messages


TICK_S = 0.1  # the period of stages without a trigger


def tick_time(tick: int) -> float:
    """Rounded, so that it survives the trip through a ROS stamp."""
    return round(tick * TICK_S, 6)
