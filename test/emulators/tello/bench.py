"""The emulated Tello in the test's own process and time, for flights too long to wait for."""

import time
from types import SimpleNamespace

from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import SENSOR_PERIOD_S, Simulator
from emulators.tello.camera import Stream, ground
from emulators.tello.firmware import Firmware
from emulators.tello.options import parse


class Bench:
    """Time passes only in `wait`."""

    def __init__(self, *words):
        options = parse(list(map(str, words)))
        self.simulator = Simulator(Scenario(world="hall"))
        self.firmware = Firmware(self.simulator.drone, options, self._reply)
        self._stream = Stream(self.simulator, self.firmware, options)
        self._radio = self._listeners = None
        self._steps, self._truths = 0, []
        self.filming = self.connected = True

    def clock(self):
        return round(self._steps * SENSOR_PERIOD_S, 6)

    def commands(self, since=0.0):
        return [text for at, text in self.firmware.heard if at >= since - 1e-3]

    def radio(self):
        """Stands in for a driver's radio. The driver that had the last one is as good as killed."""

        def send(command):
            if self.connected and self._radio is radio:
                self.firmware.hear(command)

        radio = SimpleNamespace(name="the Tello on the bench", send=send, wait=self.wait)
        radio.listen = lambda listeners: setattr(self, "_listeners", listeners)
        radio.close = lambda: radio.listen(None)
        self._radio = radio
        return radio

    def ground_at(self, stamp):
        """What lay beneath then, with the nose at the top."""
        return ground(self.simulator, min(self._truths, key=lambda truth: abs(truth.stamp - stamp)))

    def wait(self):
        self._steps += 1
        now = self.clock()
        messages = self.simulator.advance(now, cameras=())
        self.firmware.step(now)
        self._truths.append(self.simulator.drone.truth(now))
        self._stream.expose(now, skip=not self.filming)
        if self._listeners and self.connected:
            if self.firmware.in_sdk_mode and self._steps % 2:
                self._listeners.state(now, self.firmware.state(messages).encode())
            for _, frame in self._stream.frames(now + 1e-6):
                for datagram in frame:
                    self._listeners.video(now, datagram)
                time.sleep(0.004)  # for the decoder's thread
            self._listeners.beat(now)

    def close(self):
        self.simulator.close()

    def _reply(self, text):
        if self._listeners and self.connected:
            self._listeners.reply(self.clock(), text.encode())
