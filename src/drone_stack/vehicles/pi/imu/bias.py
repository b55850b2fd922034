"""What an MPU6050 reads when it should read nothing, measured at rest and kept in a file."""

import math
from collections.abc import Sequence

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import GRAVITY, Array
from drone_stack.vehicles.measured import Measured
from drone_stack.vehicles.pi.imu.chip import Reading

LEAST_READINGS = 100
STILL_RATE = math.radians(1.0)  # standard deviations; the chip's noise is a tenth of these
STILL_ACCELERATION = 0.4
# The data sheet's limits, with a margin.
MAX_GYRO_BIAS = math.radians(25)
MAX_ACCELEROMETER_BIAS = 0.25 * GRAVITY


class Bias(Measured):
    """In the chip's frame, so that it holds when the chip is mounted anew."""

    command = "drone-stack doctor pi --calibrate"

    gyro: tuple[float, float, float]  # rad/s
    accelerometer: tuple[float, float, float]  # m/s²


def measured(readings: Sequence[Reading], up: Array) -> Bias:
    """From a chip at rest, in whose frame `up` points up."""
    if len(readings) < LEAST_READINGS:
        raise DroneStackError(f"the MPU6050 gave only {len(readings)} readings: check its wires")
    accelerations, rates = np.array(readings).transpose(1, 0, 2)
    gyro, accelerometer = rates.mean(axis=0), accelerations.mean(axis=0) - GRAVITY * up
    shaken = accelerations.std(axis=0).max() > STILL_ACCELERATION
    if shaken or rates.std(axis=0).max() > STILL_RATE or np.abs(gyro).max() > MAX_GYRO_BIAS:
        raise DroneStackError("the MPU6050 was moved: keep it still, and calibrate again")
    if math.hypot(*accelerometer) > MAX_ACCELEROMETER_BIAS:
        felt = ", ".join(f"{value:.1f}" for value in accelerations.mean(axis=0))
        raise DroneStackError(
            f"the MPU6050 feels {felt} m/s², which is not level for its mounting: "
            "stand it level, and check pi.imu_roll_deg and pi.imu_pitch_deg"
        )
    return Bias(
        version=1, gyro=gyro.round(6).tolist(), accelerometer=accelerometer.round(4).tolist()
    )
