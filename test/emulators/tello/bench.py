"""The emulated Tello in the test's own process and time, for flights too long to wait for."""

import time

from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import SENSOR_PERIOD_S, Simulator
from emulators.tello.camera import Stream
from emulators.tello.firmware import Firmware
from emulators.tello.options import parse


class Bench:
    """Stands in for the driver's radio. Time passes only in `wait`."""

    name = "the Tello on the bench"

    def __init__(self, *words):
        options = parse(list(map(str, words)))
        self.simulator = Simulator(Scenario(world="hall"))
        self.firmware = Firmware(self.simulator.drone, options, self._reply)
        self._stream = Stream(self.simulator, self.firmware, options)
        self._cameras = () if options.card else ("front",)
        self._listeners, self._steps = None, 0
        self.filming = self.connected = True

    def clock(self):
        return round(self._steps * SENSOR_PERIOD_S, 6)

    def commands(self, since=0.0):
        return [text for at, text in self.firmware.heard if at >= since - 1e-3]

    def listen(self, listeners):
        self._listeners = listeners

    def send(self, command):
        if self.connected:
            self.firmware.hear(command)

    def wait(self):
        self._steps += 1
        now = self.clock()
        messages = self.simulator.advance(now, self._cameras * self.filming)
        self.firmware.step(now)
        if self.filming:
            self._stream.expose(now, messages)
        if self._listeners and self.connected:
            if self.firmware.in_sdk_mode and self._steps % 2:
                self._listeners.state(now, self.firmware.state(messages).encode())
            if self.filming:
                for datagram in self._stream.frame(now):
                    self._listeners.video(now, datagram)
                time.sleep(0.004)  # for the decoder's thread
            self._listeners.beat(now)

    def close(self):
        self._listeners = None

    def _reply(self, text):
        if self._listeners and self.connected:
            self._listeners.reply(self.clock(), text.encode())
