"""All that the stack asks of a vehicle."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from drone_stack.core.data import Command
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic

AIRBORNE = ("taking_off", "flying", "landing")


class Vehicle(ABC):
    """No call blocks: `status` tells when a take-off or a landing has finished."""

    sensors: tuple[Topic[Any], ...]  # the topics that `sense` gives

    @abstractmethod
    def sense(self, now: float) -> Iterable[Message]:
        """What has arrived since the last call."""

    @property
    @abstractmethod
    def status(self) -> str:
        """landed, taking_off, flying, landing or crashed."""

    @abstractmethod
    def takeoff(self) -> None: ...

    @abstractmethod
    def move(self, command: Command) -> None: ...

    @abstractmethod
    def land(self) -> None: ...

    @abstractmethod
    def break_off(self) -> None:
        """Stop taking off or landing, and obey `move` again."""

    @abstractmethod
    def cut_motors(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
