"""A scripted person with a gamepad, whose events go to a FIFO in Linux's joystick format."""

import os
import struct

import numpy as np

from drone_stack.core.settings import validated
from drone_stack.simulation.pilot import ScriptedPilot
from drone_stack.vehicles.teleop.settings import TeleopSettings

BUTTON, AXIS = 1, 2
A, B = 0, 1
LEFT_X, LEFT_Y, RIGHT_X, RIGHT_Y = 0, 1, 3, 4  # right and down are positive
PRESS_PERIOD_S = 2.0
SETTLE_S = 1.0


def event(kind, number, value):
    return struct.pack("IhBB", 0, value, kind, number)


def press(button):
    return event(BUTTON, button, 1) + event(BUTTON, button, 0)


class GamepadPilot:
    """Presses A until the drone takes off, flies the course, then presses B until it lands."""

    def __init__(self, simulator, fifo, settings):
        self._drone, self._pilot = simulator.drone, ScriptedPilot(simulator)
        self._settings = validated(TeleopSettings, settings, "--sticks")
        os.mkfifo(fifo)
        self._fifo, self._descriptor = fifo, None
        self._pressed_at, self._flying_since = -np.inf, None

    def fly(self, now):
        if self._drone.mode != "flying":
            if self._flying_since is None and self._drone.mode == "landed":
                self._press(A, now)
            return
        self._flying_since = self._flying_since or now
        if self._pilot.arrived:
            self._move(np.zeros(3), 0.0)
            self._press(B, now)
        elif now - self._flying_since > SETTLE_S:
            sticks = self._pilot.sticks(self._drone.truth(now))
            self._move(sticks.velocity, sticks.yaw_rate)

    def _move(self, velocity, yaw_rate):
        full = self._settings
        shares = {
            RIGHT_Y: velocity[0] / full.speed,
            RIGHT_X: velocity[1] / full.speed,
            LEFT_Y: velocity[2] / full.climb,
            LEFT_X: yaw_rate / full.yaw_rate,
        }
        for axis, share in shares.items():
            thrown = np.sign(share) * (full.slack + (1 - full.slack) * min(abs(share), 1))
            self._send(event(AXIS, axis, round(-32767 * thrown)))

    def _press(self, button, now):
        if now - self._pressed_at >= PRESS_PERIOD_S:
            self._pressed_at = now
            self._send(press(button))

    def _send(self, events):
        try:
            self._descriptor = self._descriptor or os.open(self._fifo, os.O_WRONLY | os.O_NONBLOCK)
            os.write(self._descriptor, events)
        except OSError:  # nobody has plugged it in yet
            pass
