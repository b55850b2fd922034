"""Keys and sticks as requests and `teleop/cmd_vel`."""

import logging
import os
import select
from collections.abc import Callable, Iterator

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Request
from drone_stack.core.signals import Stop
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.vehicles.teleop.gamepad import Gamepad
from drone_stack.vehicles.teleop.keyboard import Keyboard
from drone_stack.vehicles.teleop.settings import TeleopSettings

STANDARD_INPUT = 0
TO_VEHICLE = {"start": topics.VEHICLE_TAKEOFF, "land": topics.VEHICLE_LAND}
HELP = (
    "Enter starts, h holds, l lands (again: straight down), ! cuts the motors. "
    "w a s d and the arrows fly."
)


def in_foreground() -> bool:
    """Whether standard input is a terminal that can be read without being stopped for it."""
    try:
        return os.tcgetpgrp(STANDARD_INPUT) == os.getpgrp()
    except OSError:
        return False


class Controls(Stage):
    """Also the `teleop` node."""

    outputs = (
        topics.TELEOP_COMMAND,
        *topics.MISSION_REQUESTS.values(),
        *TO_VEHICLE.values(),
        topics.VEHICLE_EMERGENCY,
    )

    def __init__(self, settings: TeleopSettings, by_hand: bool = False) -> None:
        """`by_hand`: no mission flies, so requests go to the vehicle."""
        self.scripted = not os.isatty(STANDARD_INPUT) and settings.gamepad is None
        self._full = np.array([settings.speed, settings.speed, settings.climb, settings.yaw_rate])
        self._requests = (TO_VEHICLE if by_hand else topics.MISSION_REQUESTS) | {
            "cut": topics.VEHICLE_EMERGENCY
        }
        self._flying, self._stop = by_hand, Stop()
        self._devices: list[Keyboard | Gamepad] = []
        if settings.gamepad:
            self._devices.append(Gamepad(settings.gamepad, settings))
        if in_foreground() or not os.isatty(STANDARD_INPUT):
            self._devices.append(Keyboard(STANDARD_INPUT))

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        return self.listen(0.0, lambda: now)

    def listen(self, timeout_s: float, clock: Callable[[], float]) -> Iterator[Message]:
        ready, now = select.select(self._devices, [], [], timeout_s)[0], clock()
        wishes = [wish for device in ready for wish in self._wishes(device, now)]
        shares = np.clip(sum((device.sticks(now) for device in self._devices), np.zeros(4)), -1, 1)
        # From a pilot's first move on, centred sticks show that the pilot is still there.
        self._flying |= bool(shares.any())
        if self._flying and self._devices:
            *velocity, yaw_rate = shares * self._full
            yield Message(topics.TELEOP_COMMAND, Command(now, np.array(velocity), float(yaw_rate)))
        # After the sticks: a vehicle that has not yet heard them centred would refuse to land.
        for topic in filter(None, map(self._request, wishes)):
            yield Message(topic, Request(now))

    def close(self) -> None:
        while self._devices:
            self._devices.pop().close()

    def _wishes(self, device: Keyboard | Gamepad, now: float) -> list[str]:
        try:
            return device.read(now)
        except (EOFError, OSError):
            if isinstance(device, Gamepad):
                logging.getLogger(__name__).warning("the gamepad is gone")
                self._flying = False  # until a key shows that the pilot is still there
            self._devices.remove(device)
            device.close()
            return []

    def _request(self, wish: str) -> topics.Topic[Request] | None:
        if wish == "land":
            self._stop.ask()
            if self._stop.request is topics.VEHICLE_LAND:
                return topics.VEHICLE_LAND
        elif wish == "start":
            self._stop = Stop()
        return self._requests.get(wish)
