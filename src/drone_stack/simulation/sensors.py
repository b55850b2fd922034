"""What the vehicle believes about its own motion. Every flight draws its own errors."""

import math

import numpy as np

from drone_stack.core.data import Imu, Odometry
from drone_stack.core.geometry import Array, rotation
from drone_stack.simulation.airframe import Airframe

SCALE_ERROR = 0.05
HEADING_DRIFT = math.radians(0.1)  # per second
VELOCITY_BIAS = 0.1  # m/s, in a wandering direction
BIAS_MEMORY_S = 30.0
TILT_ERROR_RAD = math.radians(0.3)
TILT_MEMORY_S = 3.0
GYRO_NOISE = 0.005  # rad/s
ACCELEROMETER_NOISE = 0.05  # m/s²


class DriftingSensors:
    def __init__(self, airframe: Airframe, start_yaw: float, rng: np.random.Generator) -> None:
        self._airframe, self._rng = airframe, rng
        self.scale = 1 + SCALE_ERROR * rng.choice((-1, 1))
        self._drift = HEADING_DRIFT * rng.choice((-1, 1))
        self._yaw_error = -start_yaw  # odometry starts at zero heading
        self._bias_direction, self._tilt_error = rng.normal(size=3), rng.normal(size=2)
        self._position = np.zeros(3)

    @property
    def bias(self) -> Array:
        """Error of the velocity estimate, in the world frame."""
        return VELOCITY_BIAS * self._bias_direction / math.hypot(*self._bias_direction)

    def measure(
        self, truth: Odometry, rates: Array, specific_force: Array, period_s: float, flying: bool
    ) -> tuple[Odometry, Imu]:
        self._yaw_error += self._drift * period_s
        self._bias_direction = self._wander(self._bias_direction, period_s / BIAS_MEMORY_S)
        self._tilt_error = self._wander(self._tilt_error, period_s / TILT_MEMORY_S)
        roll_error, pitch_error = TILT_ERROR_RAD * self._tilt_error
        attitude = rotation(roll_error, pitch_error, self._yaw_error) @ truth.attitude
        velocity = self._reported(self.scale * truth.velocity + self.bias @ truth.attitude) * flying
        self._position = self._position + attitude @ velocity * period_s
        imu = Imu(
            truth.stamp,
            attitude,
            rates + self._rng.normal(0, GYRO_NOISE, 3),
            specific_force + self._rng.normal(0, ACCELEROMETER_NOISE, 3),
        )
        return Odometry(truth.stamp, self._position, attitude, velocity), imu

    def _reported(self, velocity: Array) -> Array:
        velocity = velocity * self._airframe.reported_speed_scale
        if step := self._airframe.reported_speed_step:
            velocity = np.round(velocity / step) * step
        return velocity * (self._rng.random() >= self._airframe.dropout_rate)

    def _wander(self, value: Array, share: float) -> Array:
        """One step of a Gauss-Markov process of unit variance."""
        return value * (1 - share) + self._rng.normal(0, math.sqrt(2 * share), len(value))
