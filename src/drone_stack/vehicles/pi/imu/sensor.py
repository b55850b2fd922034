"""An MPU6050 as the topic `imu`."""

import math
import threading
import time
from collections import deque
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Diagnostic, Imu
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import user_file
from drone_stack.core.geometry import rotation
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.imu.attitude import LONGEST_STEP_S, AttitudeFilter
from drone_stack.vehicles.pi.imu.bias import Bias, measured
from drone_stack.vehicles.pi.imu.chip import Chip, Reading

BIAS_FILE = "mpu6050.yaml"
READ_PERIOD_S = 0.01
PUBLISH_PERIOD_S = 0.045
CALIBRATION_S = 3.0
KEPT = 300  # samples


class Mpu6050:
    sensors: tuple[Topic[Any], ...] = (topics.IMU,)

    def __init__(self, link: Link) -> None:
        settings, self._clock = link.settings, link.clock
        mounting = (settings.imu_roll_deg, settings.imu_pitch_deg, settings.imu_yaw_deg)
        self._body_from_chip = rotation(*np.radians(mounting))
        self.bias_file = user_file(BIAS_FILE)
        self._bias = Bias.read(self.bias_file)
        self._chip = Chip(settings.i2c_bus, settings.i2c_address)
        self._filter = AttitudeFilter()
        self._readings: deque[Reading] = deque(maxlen=KEPT)
        self._unread: deque[Message] = deque(maxlen=KEPT)
        self._read_at = self._published_at = -math.inf
        self._missed, self._longest_gap_s = 0, 0.0
        self._alive, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def connect(self, deadline: float) -> None:
        self._thread.start()
        if not self._alive.wait(deadline - time.monotonic()):
            raise DroneStackError(f"{self._chip.title} gives no readings: check its wires")

    def poll(self, now: float) -> None:
        if (reading := self._chip.read(now)) is None:
            self._missed += self._alive.is_set()
            return
        if self._alive.is_set():
            self._longest_gap_s = max(self._longest_gap_s, now - self._read_at)
        self._read_at = now
        self._readings.append(reading)
        acceleration, rates = reading
        if bias := self._bias:
            acceleration, rates = acceleration - bias.accelerometer, rates - bias.gyro
        acceleration, rates = self._body_from_chip @ acceleration, self._body_from_chip @ rates
        attitude = self._filter.update(now, rates, acceleration)
        if now - self._published_at >= PUBLISH_PERIOD_S:
            self._published_at = now
            self._unread.append(Message(topics.IMU, Imu(now, attitude, rates, acceleration)))
        self._alive.set()

    def sense(self, now: float) -> list[Message]:
        return [self._unread.popleft() for _ in range(len(self._unread))]

    def health(self, now: float) -> Diagnostic:
        fault = "" if self._bias else f"not calibrated: run {Bias.command}"
        if (silent_s := now - self._read_at) > LONGEST_STEP_S:
            fault = f"no reading for {silent_s:.1f} s: check its wires"
        counts = (
            f"{self._missed} readings missed, longest gap {self._longest_gap_s:.1f} s, "
            f"set up again {self._chip.configurations - 1} times"
        )
        return Diagnostic(now, "MPU6050", not fault, f"{fault}; {counts}" if fault else counts)

    def calibrate(self) -> Bias:
        """From the next seconds, in which it must stand level and still."""
        self._readings.clear()
        time.sleep(CALIBRATION_S)
        bias = measured(self._readings.copy(), up=self._body_from_chip[2])
        bias.write(self.bias_file)
        self._bias, self._filter = bias, AttitudeFilter()
        return bias

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(1.0)
        self._chip.close()

    def _run(self) -> None:
        while not self._closed.wait(READ_PERIOD_S - time.monotonic() % READ_PERIOD_S):
            self.poll(self._clock())
