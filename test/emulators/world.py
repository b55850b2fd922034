"""What every emulator has: the simulator in real time, a pilot, and a score at the end."""

import argparse
import json
import signal
import threading
import time
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.geometry import heading
from drone_stack.core.stage import TICK_S
from drone_stack.evaluation.route import metrics
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import SENSOR_PERIOD_S, Simulator
from emulators.gamepad import GamepadPilot


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scenario", default="{}", help="The simulator's conditions, as JSON")
    parser.add_argument("--score", type=Path, help="Where to write what really happened")
    parser.add_argument("--gamepad", type=Path, help="A FIFO through which a pilot flies")
    parser.add_argument("--sticks", default="{}", help="The teleop settings in use, as JSON")
    return parser


class World:
    def __init__(self, options):
        self.simulator = Simulator(Scenario.model_validate_json(options.scenario))
        self.drone = self.simulator.drone
        self.lock = threading.RLock()  # hold it to touch the drone from another thread
        self.notes = {}  # added to the score
        self._options, self._track = options, []
        self._stopped = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopped.set())

    def run(self, hello, cameras=("front",), frame_period_s=TICK_S):
        """Print `hello`, then yield the time and the sensors' messages, 20 times a second.

        A machine that cannot keep up loses frames, never time.
        """
        if cameras:
            self.simulator.advance(0.0, cameras)  # the first picture is slow
        fifo = self._options.gamepad
        pilot = fifo and GamepadPilot(self.simulator, fifo, json.loads(self._options.sticks))
        print(json.dumps(hello), flush=True)
        started, step, exposed = time.monotonic(), 0, 0.0
        while not self._stopped.wait(started + (step + 1) * SENSOR_PERIOD_S - time.monotonic()):
            step += 1
            now = round(step * SENSOR_PERIOD_S, 6)
            behind = time.monotonic() - started - now > SENSOR_PERIOD_S
            expose = not behind and now - exposed >= frame_period_s - 1e-6
            exposed = now if expose else exposed
            with self.lock:
                messages = self.simulator.advance(now, cameras if expose else ())
                self._track.append((now, *dict(messages)[topics.TRUE_ODOMETRY].position))
                if pilot and step % round(TICK_S / SENSOR_PERIOD_S) == 0:
                    pilot.fly(now)
            yield now, messages
        if self._options.score:
            self._options.score.write_text(json.dumps(self._score()))

    def _score(self):
        drone, course = self.drone, self.simulator.world.course
        track = np.array(self._track).reshape(-1, 4)
        gates = course.gates if course and len(track) > 1 else ()
        return {
            "mode": drone.mode,
            "landed_on": drone.landed_on,
            "contacts": drone.contacts,
            "gates_passed": sum(metrics.gates_passed(track[:, 1:], gates, drone.contacts)),
            "gates_total": len(gates),
            "yaw": heading(drone.truth(0.0).attitude),
            "track": track.round(3).tolist(),  # time, x, y, z
            **self.notes,
        }
