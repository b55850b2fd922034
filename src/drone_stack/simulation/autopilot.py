"""The simulated vehicle's own loops: velocity, then attitude, then rotor thrust and torque."""

import math

import numpy as np

from drone_stack.core.geometry import GRAVITY, Array, limit_norm
from drone_stack.simulation.airframe import MAX_TILT_RAD

VELOCITY_GAIN = 3.0  # 1/s
INTEGRAL_GAIN = 2.0  # 1/s²
MAX_INTEGRAL = 9.0  # m/s²
ATTITUDE_BANDWIDTH = 16.0  # rad/s
YAW_RATE_GAIN = 10.0  # 1/s
MAX_THRUST = 2.2 * GRAVITY  # per unit mass


class Autopilot:
    def __init__(self) -> None:
        self._integral = np.zeros(3)

    def update(
        self, velocity_error: Array, yaw_rate: float, attitude: Array, rates: Array, step_s: float
    ) -> tuple[float, Array]:
        """Thrust along the body's z in m/s², and angular acceleration in the body frame."""
        # Large errors are manoeuvres, not wind, and must not wind the integral up.
        growth = INTEGRAL_GAIN * limit_norm(velocity_error, 0.7) * step_s
        self._integral = limit_norm(self._integral + growth, MAX_INTEGRAL)
        wanted = VELOCITY_GAIN * velocity_error + self._integral
        lift = min(max(GRAVITY + wanted[2], 0.3 * GRAVITY), 1.5 * GRAVITY)
        force = np.append(limit_norm(wanted[:2], lift * math.tan(MAX_TILT_RAD)), lift)
        x, y, _ = force @ attitude / math.hypot(*force)
        rate_error = yaw_rate * attitude[2] - rates
        damping = 1.6 * ATTITUDE_BANDWIDTH
        turn = ATTITUDE_BANDWIDTH**2 * np.array([-y, x, 0.0])
        turn += rate_error * (damping, damping, YAW_RATE_GAIN)
        return min(lift / max(attitude[2, 2], 0.5), MAX_THRUST), turn
