"""An I2C bus with an MPU6050 on it, to be found first on the module path. `CHIP` is that chip."""

import errno
import random
import struct

ACCELEROMETER_SCALES = {0x00: 16384, 0x08: 8192, 0x10: 4096, 0x18: 2048}
GYRO_SCALES = {0x00: 131, 0x08: 65.5, 0x10: 32.8, 0x18: 16.4}
ASLEEP = 0x40


class Mpu6050:
    def __init__(self):
        self.force_g, self.rates_deg = (0.0, 0.0, 1.0), (0.0, 0.0, 0.0)
        self.failing, self.identity = 0.0, 0x68  # the share of transfers
        self._random = random.Random(0)
        self.power_on()

    def power_on(self):
        self.registers = dict.fromkeys(range(0x80), 0) | {0x6B: ASLEEP}

    def transfer(self, address):
        if address != 0x68 or self._random.random() < self.failing:
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        self.registers[0x75] = self.identity
        if not self.registers[0x6B] & ASLEEP:
            forces = (g * ACCELEROMETER_SCALES[self.registers[0x1C]] for g in self.force_g)
            rates = (rate * GYRO_SCALES[self.registers[0x1B]] for rate in self.rates_deg)
            counts = (min(max(round(value), -32768), 32767) for value in (*forces, -3920, *rates))
            self.registers.update(enumerate(struct.pack(">7h", *counts), 0x3B))


CHIP = Mpu6050()


class SMBus:
    def __init__(self, bus):
        if bus != 1:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", f"/dev/i2c-{bus}")

    def write_byte_data(self, address, register, value):
        CHIP.transfer(address)
        CHIP.registers[register] = value

    def read_byte_data(self, address, register):
        assert not 0x3B <= register <= 0x48, "a sample that is read byte by byte can tear"
        return self.read_i2c_block_data(address, register, 1)[0]

    def read_i2c_block_data(self, address, register, length):
        CHIP.transfer(address)
        return [CHIP.registers[register + index] for index in range(length)]

    def close(self):
        pass
