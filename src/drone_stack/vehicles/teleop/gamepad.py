"""A gamepad, through Linux's joystick interface. Buttons are numbered as on an Xbox pad."""

import os
import select
import struct
from pathlib import Path

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.vehicles.teleop.settings import TeleopSettings

EVENT = struct.Struct("IhBB")  # milliseconds, value, kind, number
BUTTON, AXIS = 0x01, 0x02  # with 0x80 added, the state at opening
FULL_THROW = 32767
WISHES = {0: "start", 1: "land", 2: "hold"}  # A, B and X
SHOULDERS = {4, 5}  # together, they cut the motors


class Gamepad:
    def __init__(self, path: Path, settings: TeleopSettings) -> None:
        self._settings = settings
        self._throws, self._pressed = np.zeros(4), set[int]()
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            remedy = "plug the gamepad in, and join the group `input`"
            raise DroneStackError(f"{path}: {error.strerror}: {remedy}") from error
        if not (path.is_char_device() or path.is_fifo()) or path.name.startswith("event"):
            self.close()
            raise DroneStackError(f"{path} is not a joystick, such as /dev/input/js0")
        if select.select([self], [], [], 0)[0]:
            self.read(0.0)
        # On some pads these numbers are triggers, which rest at full throw.
        for axis in np.compress(self.sticks(0.0), settings.axes):
            self.close()
            raise DroneStackError(
                f"{path}: axis {axis} is off centre: release the sticks, or set teleop.axes"
            )

    def fileno(self) -> int:
        return self._descriptor

    def read(self, now: float) -> list[str]:
        """The wishes pressed. Raises EOFError or OSError once it is unplugged."""
        events = os.read(self._descriptor, 512 * EVENT.size)
        if not events or len(events) % EVENT.size:
            raise EOFError
        wishes = []
        for _, value, kind, number in EVENT.iter_unpack(events):
            if kind & AXIS and number in self._settings.axes:
                self._throws[self._settings.axes.index(number)] = -value / FULL_THROW
            elif kind == BUTTON and value:  # not one that was held at opening
                self._pressed.add(number)
                if self._pressed >= SHOULDERS:
                    wishes.append("cut")
                elif number in WISHES:
                    wishes.append(WISHES[number])
            elif kind == BUTTON:
                self._pressed.discard(number)
        return wishes

    def sticks(self, now: float) -> Array:
        slack = self._settings.slack
        beyond = np.clip((np.abs(self._throws) - slack) / (1 - slack), 0, 1)
        return np.asarray(np.sign(self._throws) * beyond)

    def close(self) -> None:
        os.close(self._descriptor)
