"""The MPU6050's registers."""

import struct
import sys
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import GRAVITY, Array

IDENTITY, SAMPLE, SAMPLE_BYTES = 0x75, 0x3B, 14
IDENTITIES = (0x68, 0x70, 0x71, 0x72)  # its successors and copies have the same registers
# PWR_MGMT_1 when on the gyro's clock. Written last, so that it vouches for all the rest.
CONFIGURED = 0x01
START_UP_S = 0.1  # of the gyro
TRIES = 5


class Reading(NamedTuple):
    """In the chip's frame."""

    acceleration: Array
    rates: Array


class Chip:
    def __init__(self, bus: int, address: int) -> None:
        import smbus2

        sys.modules["smbus"] = smbus2  # the library imports this C module without declaring it
        from mpu6050 import mpu6050

        self.title = f"the MPU6050 at {address:#x} on /dev/i2c-{bus}"
        self.configurations = 0
        self._ready_at = np.inf
        for _ in range(TRIES):
            try:
                self._sensor = mpu6050(address, bus)
                identity = self._sensor.bus.read_byte_data(address, IDENTITY)
                break
            except OSError as error:
                failure = error
        else:
            raise DroneStackError(f"{self.title} {_remedy(failure, bus)}")
        if identity not in IDENTITIES:
            self.close()
            raise DroneStackError(
                f"{self.title} is another chip, of identity {identity:#x}: check pi.i2c_address"
            )

    def read(self, now: float) -> Reading | None:
        """None if the bus fails, or the chip has lost its settings, as it does with its power."""
        sensor = self._sensor
        with suppress(OSError):
            # Only a burst is of one instant; the library's own getters read byte by byte.
            burst = sensor.bus.read_i2c_block_data(sensor.address, SAMPLE, SAMPLE_BYTES)
            power = sensor.bus.read_byte_data(sensor.address, sensor.PWR_MGMT_1)
            if power != CONFIGURED or not self.configurations:
                self._configure(now)
            elif now >= self._ready_at:
                counts = np.array(struct.unpack(">7h", bytes(burst)), float)
                return Reading(
                    counts[:3] * (GRAVITY / sensor.ACCEL_SCALE_MODIFIER_8G),
                    np.radians(counts[4:] / sensor.GYRO_SCALE_MODIFIER_1000DEG),
                )
        return None

    def close(self) -> None:
        self._sensor.bus.close()

    def _configure(self, now: float) -> None:
        sensor = self._sensor
        self._ready_at = now + START_UP_S
        sensor.bus.write_byte_data(sensor.address, sensor.PWR_MGMT_1, 0)
        sensor.set_accel_range(sensor.ACCEL_RANGE_8G)
        sensor.set_gyro_range(sensor.GYRO_RANGE_1000DEG)
        sensor.set_filter_range(sensor.FILTER_BW_42)  # under half of the rate that it is read at
        sensor.bus.write_byte_data(sensor.address, sensor.PWR_MGMT_1, CONFIGURED)
        self.configurations += 1


def _remedy(error: OSError, bus: int) -> str:
    if isinstance(error, FileNotFoundError):
        return "has no bus: run sudo raspi-config nonint do_i2c 0, or set pi.mpu6050 to false"
    if isinstance(error, PermissionError):
        return "may not be used: run sudo adduser $USER i2c, and log in again"
    return f"does not answer ({error.strerror}): check its wires with i2cdetect -y {bus}"
