"""Keys from a terminal or a pipe."""

import math
import os
import re
import termios
import tty

import numpy as np

from drone_stack.core.geometry import Array

WISHES = {b"\n": "start", b"\r": "start", b"h": "hold", b" ": "hold", b"l": "land", b"!": "cut"}
# Each moves one of forward, left, up and turning left. The last four are the arrows.
STICKS = {
    **{b"w": (0, 1), b"s": (0, -1), b"a": (1, 1), b"d": (1, -1)},
    **{b"\x1b[A": (2, 1), b"\x1b[B": (2, -1), b"\x1b[D": (3, 1), b"\x1b[C": (3, -1)},
}
KEY = re.compile(rb"\x1b\[[0-9;]*.|\x1bO?.|\r\n|.", re.DOTALL)
# A terminal tells of no release: it repeats a held key, quickly but after a pause.
FIRST_PRESS_S, REPEAT_S = 0.5, 0.2


class Keyboard:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._direction, self._until = np.zeros(4), np.full(4, -math.inf)
        self._terminal = termios.tcgetattr(descriptor) if os.isatty(descriptor) else None
        if self._terminal:
            tty.setcbreak(descriptor)  # this also drops any Enter that was typed too early

    def fileno(self) -> int:
        return self._descriptor

    def read(self, now: float) -> list[str]:
        """The wishes typed. Raises EOFError once nobody can type."""
        if not (typed := os.read(self._descriptor, 256)):
            raise EOFError
        wishes = []
        for key in KEY.findall(typed):
            key = key if key.startswith(b"\x1b") else key[:1].lower()
            if key in WISHES:
                wishes.append(WISHES[key])
                self._until[:] = -math.inf
            elif key in STICKS:
                axis, direction = STICKS[key]
                held = now < self._until[axis] and self._direction[axis] == direction
                self._direction[axis] = direction
                self._until[axis] = now + (REPEAT_S if held else FIRST_PRESS_S)
        return wishes

    def sticks(self, now: float) -> Array:
        return np.asarray(self._direction * (now < self._until))

    def close(self) -> None:
        if self._terminal and os.isatty(self._descriptor):  # it may have hung up
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._terminal)
