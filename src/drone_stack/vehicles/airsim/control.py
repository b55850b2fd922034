"""Taking off, following velocities and landing, on top of SimpleFlight. It touches no socket.

SimpleFlight alone sinks when told to keep level, and has no integrator across the ground, so wind
carries it off. Its own take-off refuses a vehicle that moves at all, and its landing comes down at
0.2 m/s and leaves the motors running. So we send only velocities, and close the loops here.
"""

import math

import numpy as np

from drone_stack.core.data import Command
from drone_stack.core.geometry import Array, heading, limit_norm, rotation
from drone_stack.vehicles.airsim.api import Reading
from drone_stack.vehicles.contract import AIRBORNE

CLIMB_SPEED, DESCENT_SPEED = 1.0, 0.7  # m/s
VELOCITY_GAIN = np.array([1.0, 1.0, 0.0])  # config/airsim.yaml tells guidance what these two give
TRIM_GAIN = 1.0  # 1/s
MAX_LEVEL_TRIM, MAX_VERTICAL_TRIM = 6.0, 0.4  # m/s
RESPONSE_S = np.array([0.55, 0.55, 0.33])  # so much lag is no error, and must not wind the trim up
MAX_TRIMMED_ERROR = 0.7  # m/s
LONGEST_STEP_S = 0.15  # nothing was commanded through a longer gap, so it counts as no more
STILL_SPEED, TOUCHDOWN_S = 0.05, 1.0  # told to descend, and vertically still for so long


class Control:
    def __init__(self, airborne: bool, takeoff_height_m: float, command_timeout_s: float) -> None:
        self.status = "flying" if airborne else "landed"
        self.piloted = False  # it took off by AirSim's own remote control
        self.motors: bool | None = None  # as we want them; None leaves the vehicle alone
        self._takeoff_height_m, self._timeout_s = takeoff_height_m, command_timeout_s
        self._was_airborne = airborne
        self._command = Command(-math.inf)
        self._trim, self._expected = np.zeros(3), np.zeros(3)
        self._climbed_m = self._still_s = 0.0

    def takeoff(self) -> None:
        if self.status == "landed":
            self._enter("taking_off", motors=True)
            self._trim, self._expected, self._climbed_m = np.zeros(3), np.zeros(3), 0.0

    def move(self, command: Command) -> None:
        self._command = command
        if self.status == "flying":
            self._enter("flying", motors=True)

    def land(self) -> None:
        if self.status in ("taking_off", "flying"):
            self._enter("landing", motors=True)

    def break_off(self) -> None:
        if self.status in AIRBORNE:
            self._enter("flying", motors=True)

    def stop(self, status: str) -> None:
        if self.status in AIRBORNE:
            self._enter(status, motors=False)

    def step(self, now: float, reading: Reading, seconds: float) -> tuple[Array, float] | None:
        """The world velocity and the yaw rate to send, while we fly it."""
        seconds = min(seconds, LONGEST_STEP_S)
        self._observe(reading, seconds)
        if not self.motors:
            return None
        wanted = self._wanted(now)
        velocity = rotation(yaw=heading(reading.attitude)) @ wanted.velocity
        self._expected += (velocity - self._expected) * seconds / RESPONSE_S
        drift = limit_norm(self._expected - reading.velocity, MAX_TRIMMED_ERROR)
        trim = self._trim + TRIM_GAIN * drift * seconds
        vertical = np.clip(trim[2], -MAX_VERTICAL_TRIM, MAX_VERTICAL_TRIM)
        self._trim = np.append(limit_norm(trim[:2], MAX_LEVEL_TRIM), vertical)
        return velocity + VELOCITY_GAIN * (
            velocity - reading.velocity
        ) + self._trim, wanted.yaw_rate

    def _observe(self, reading: Reading, seconds: float) -> None:
        lifted = reading.airborne and not self._was_airborne
        grounded = self._was_airborne and not reading.airborne  # as after a reset
        self._was_airborne = reading.airborne
        self._climbed_m += reading.velocity[2] * seconds
        still = self.status == "landing" and abs(reading.velocity[2]) < STILL_SPEED
        self._still_s = self._still_s + seconds if still else 0.0
        if self.status == "landed" and lifted:
            self.status, self.piloted, self.motors = "flying", True, None
        elif grounded and self.piloted:
            self.status, self.piloted = "landed", False
        elif (grounded and self.status != "taking_off") or self._still_s >= TOUCHDOWN_S:
            self.stop("landed")
        elif self.status == "taking_off" and self._climbed_m > self._takeoff_height_m - 0.1:
            self.status = "flying"

    def _wanted(self, now: float) -> Command:
        if self.status == "taking_off":
            remaining_m = self._takeoff_height_m - self._climbed_m
            return Command(now, np.array([0, 0, min(CLIMB_SPEED, 0.2 + remaining_m)]))
        if self.status == "landing":
            return Command(now, np.array([0, 0, -DESCENT_SPEED]))
        return self._command if now - self._command.stamp <= self._timeout_s else Command(now)

    def _enter(self, status: str, motors: bool) -> None:
        self.status, self.motors, self.piloted = status, motors, False
