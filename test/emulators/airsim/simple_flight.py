"""The simulator's quadcopter, flown as AirSim's SimpleFlight flies."""

import math

import numpy as np

from drone_stack.core.geometry import GRAVITY
from drone_stack.simulation import autopilot
from drone_stack.simulation.drone import Drone

MAX_LEAN_RAD = math.pi / 5.5
LEVEL_GAIN = 0.2 * MAX_LEAN_RAD * GRAVITY  # 1/s, with no integrator
LEAN_LAG_S = 0.1  # on top of the simulator's own
POSITION_GAIN = 0.25 * 6.0  # 1/s
GOAL_TIMEOUT_S = 0.06


class LevelByProportion(autopilot.Autopilot):
    def __init__(self):
        super().__init__()
        self._lean = np.zeros(2)

    def update(self, velocity_error, yaw_rate, attitude, rates, step_s):
        most = GRAVITY * math.tan(MAX_LEAN_RAD)
        wanted = np.clip(LEVEL_GAIN * velocity_error[:2], -most, most)
        self._lean += (wanted - self._lean) * step_s / LEAN_LAG_S
        self._integral[:2] = 0
        error = np.append(self._lean / autopilot.VELOCITY_GAIN, velocity_error[2])
        return super().update(error, yaw_rate, attitude, rates, step_s)


class SimpleFlight(Drone):
    """It has no modes, only a velocity. `mode` is kept for the score and the scripted pilot."""

    def __init__(self, world, sink=0.0):
        super().__init__(world)
        self._sink = sink
        self.reset()

    def reset(self):
        self.api_control, self.armed, self.taken_off = False, True, False
        self._goal, self._goal_at, self._held = (np.zeros(3), 0.0), -math.inf, None

    def arm(self, armed):
        if not self.api_control or not (armed or self.armed):
            return False
        self.armed = armed
        if not armed:
            self.cut_motors()
        return True

    def aim(self, velocity, yaw_rate):
        """A world velocity, to be renewed every 60 ms."""
        if not (self.api_control and self.armed):
            return
        self._goal, self._goal_at, self._held = (np.array(velocity), yaw_rate), self.time, None
        if self.mode == "landed" and velocity[2] > 0.1:
            self.mode, self.taken_off, self.landed_on = "taking_off", True, None
            self._autopilot = LevelByProportion()
        elif self.mode == "taking_off" and velocity[2] < 0.25:
            self.mode = "flying"

    def step(self, wind, speed_scale, speed_bias):
        super().step(wind, speed_scale, speed_bias)
        self.charge = 1.0
        if (not self.armed or self.mode == "crashed") and np.abs(self.data.qvel[:3]).max() < 0.08:
            self.taken_off = False  # a touchdown alone is not enough: the throttle must be low

    def _setpoint(self, attitude):
        if self.time - self._goal_at > GOAL_TIMEOUT_S:
            self._held = self.data.qpos[:3].copy() if self._held is None else self._held
            return POSITION_GAIN * (self._held - self.data.qpos[:3]), 0.0
        return self._goal[0] - (0, 0, self._sink), self._goal[1]

    def _touch(self, speed):
        descending = self.mode == "flying" and self._goal[0][2] < -0.1
        self.mode = "landing" if descending else self.mode
        super()._touch(speed)
        self.mode = "flying" if self.mode == "landing" else self.mode
