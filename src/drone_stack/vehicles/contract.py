"""All that the stack asks of a vehicle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from drone_stack.core.clock import Clock
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.vehicles.settings import VehicleSettings

AIRBORNE = ("taking_off", "flying", "landing")
CONNECT_S = 7.0  # for all of a driver's start, so that a silent device is named within 10 s


class Vehicle(ABC):
    """No call blocks or raises: `status` tells when a take-off or a landing has finished.

    Calls come one at a time, though not all from one thread.
    """

    sensors: tuple[Topic[Any], ...]  # the topics that `sense` gives; without odometry it cannot fly

    @abstractmethod
    def sense(self, now: float) -> Iterable[Message]:
        """What has arrived since the last call, with only the newest frame of each camera."""

    @property
    @abstractmethod
    def status(self) -> str:
        """landed, taking_off, flying, landing or crashed, as its telemetry says."""

    @property
    def objection(self) -> str:
        """Why it cannot take off now, or did not when asked, with the remedy."""
        return ""

    @property
    def piloted(self) -> bool:
        """Whether a pilot flies it by a radio of its own. It is then only sensed, or stopped."""
        return False

    @property
    def failsafe(self) -> str:
        """While it is `piloted`, not by a person but by a failsafe of its own: that, in words."""
        return ""

    @abstractmethod
    def takeoff(self) -> None: ...

    @abstractmethod
    def move(self, command: Command) -> None:
        """Comes at least once a tick in flight."""

    @abstractmethod
    def land(self) -> None:
        """May come again while it is landing."""

    @abstractmethod
    def break_off(self) -> None:
        """Stop taking off or landing, and obey `move` again."""

    def look(self, camera: str) -> None:  # noqa: B027 - most vehicles stream all their cameras
        """The camera, front or down, that the mission now needs."""

    @abstractmethod
    def cut_motors(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Link:
    """What a driver is given to reach its vehicle."""

    address: str | None = None  # as the user typed it; None for the vehicle's usual one
    settings: Any = None  # the section of the settings that bears the driver's name
    vehicle: VehicleSettings = field(default_factory=VehicleSettings)
    clock: Clock = field(default_factory=Clock)  # for every stamp; `sense`'s `now` is on it too
    autonomous: bool = False  # the stack will fly it, not only a person


class Driver(Vehicle):
    """A vehicle in real time, named by an entry point in the group `drone_stack.vehicles`."""

    defaults: ClassVar[Path | None] = None  # a settings file that suits this kind of vehicle

    @abstractmethod
    def __init__(self, link: Link) -> None:
        """Connect within CONNECT_S, or raise a DroneStackError that names the device and remedy.

        The vehicle may be in the air already.
        """

    def calibrate(self, say: Callable[[str], None], confirm: Callable[[str], None]) -> None:
        """Measure and save what `doctor --calibrate` measures. `confirm` waits for Enter."""
        raise DroneStackError("this vehicle has nothing to calibrate")
