"""Attitude from a gyro, kept upright by an accelerometer: Mahony's complementary filter."""

import math

import cv2
import numpy as np

from drone_stack.core.geometry import GRAVITY, Array, heading, rotation

GAIN = 1.0  # 1/s
BIAS_GAIN = 0.05  # 1/s², which follows the gyro as it warms up
TRUSTED_G = 0.2  # a force further than this from gravity says nothing of where up is
STILL_RATE = 0.2  # rad/s; in faster turns the error is not the bias's
LONGEST_STEP_S = 0.3  # after a longer gap, the turn in between is unknown


class AttitudeFilter:
    """Its heading starts at zero and drifts: there is no compass."""

    def __init__(self) -> None:
        self._attitude, self._bias, self._stamp = np.eye(3), np.zeros(3), -math.inf

    def update(self, stamp: float, rates: Array, acceleration: Array) -> Array:
        """`world_from_body`, from a reading in the body frame."""
        step_s, self._stamp = stamp - self._stamp, stamp
        x, y, z = acceleration
        if step_s > LONGEST_STEP_S:
            roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
            self._attitude = rotation(roll, pitch, heading(self._attitude))
            return self._attitude
        turn, force = rates - self._bias, math.hypot(x, y, z)
        if abs(force / GRAVITY - 1) < TRUSTED_G:
            a, b, c = self._attitude[2]  # up, as it is believed to be
            error = np.array([y * c - z * b, z * a - x * c, x * b - y * a]) / force
            if math.hypot(*turn) < STILL_RATE:
                self._bias = self._bias - BIAS_GAIN * error * step_s
            turn = turn + GAIN * error
        self._attitude = self._attitude @ cv2.Rodrigues(turn * step_s)[0]
        return self._attitude
