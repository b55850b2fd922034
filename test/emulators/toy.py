"""A third party's vehicle: one class. Its motion is kept in files, so that it outlives a driver."""

import json
import os
import time
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Battery, Odometry
from drone_stack.core.stage import Message
from drone_stack.vehicles.contract import Driver

TAKEOFF_S = 0.3


def calls(log):
    """Each as its time, the driver's process, the call and its forward speed."""
    lines = Path(log).read_text().split("\n")[:-1] if Path(log).exists() else []
    return [json.loads(line) for line in lines]


class Toy(Driver):
    """The address is the file of its calls. Variables named TOY_… vary it."""

    sensors = (topics.ODOMETRY, topics.BATTERY)

    def __init__(self, link):
        self._log = link.address
        self._modes = [(at, call) for at, _, call, _ in calls(self._log) if call != "move"]
        self._note("connect")
        time.sleep(float(os.getenv("TOY_CONNECTING_S", "0")))

    def _note(self, call, speed=0.0):
        with Path(self._log).open("a") as file:
            print(json.dumps([time.monotonic(), os.getpid(), call, speed]), file=file)
        if call != "move":
            self._modes.append((time.monotonic(), call))

    def sense(self, now):
        still = Odometry(now, np.zeros(3), np.eye(3), np.zeros(3))
        return [Message(topics.ODOMETRY, still), Message(topics.BATTERY, Battery(now, 0.9))]

    @property
    def status(self):
        state = "landed"
        for at, call in self._modes:
            since = time.monotonic() - at
            if call == "takeoff":
                state = "flying" if since > TAKEOFF_S else "taking_off"
            elif call == "land" and state == "flying":
                state = "landed" if since > float(os.getenv("TOY_LANDING_S", "0.5")) else "landing"
            elif call == "cut":
                state = "crashed"
        return state

    @property
    def objection(self):
        return os.getenv("TOY_OBJECTION", "")

    def takeoff(self):
        self._note("takeoff")

    def move(self, command):
        self._note("move", command.velocity[0])

    def land(self):
        if self.status != "landing":
            self._note("land")

    def break_off(self):
        self._note("takeoff")

    def cut_motors(self):
        self._note("cut")

    def close(self):
        self._note("close")
