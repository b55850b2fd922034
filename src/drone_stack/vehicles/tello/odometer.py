"""States as odometry, and commands as sticks: the two places where the Tello's axes appear."""

import math

import numpy as np

from drone_stack.core.data import Command, Odometry
from drone_stack.core.geometry import FLIP, Array, rotation
from drone_stack.vehicles.tello.flight import Sticks
from drone_stack.vehicles.tello.state import State
from drone_stack.vehicles.tello.traits import Traits

LONGEST_STEP_S = 0.5  # what it did in a longer silence is not known
FLOOR_STEP_M = 0.15  # a range that surprises by more has met furniture
EDGE_S = 0.5  # its beam is wide, so an edge takes this long to pass
RANGE_SHARE = 0.3  # of a smaller surprise, that corrects the height


def sticks_for(command: Command, traits: Traits) -> Sticks:
    """A velocity beyond full stick keeps its direction."""
    shares = command.velocity / (traits.full_speed, traits.full_speed, traits.full_climb)
    forward, left, up = shares / max(np.abs(shares).max(), 1)
    turn = np.clip(command.yaw_rate / traits.full_yaw_rate, -1, 1)
    return round(-100 * left), round(100 * forward), round(100 * up), round(-100 * turn)


def heading_of(state: State, traits: Traits) -> float:
    """To the left of its heading at power-on."""
    return -traits.yaw_sign * state.yaw


def level_velocity(state: State, traits: Traits) -> Array:
    scales = (traits.speed_scale, traits.speed_scale, traits.climb_scale)
    velocity: Array = state.velocity * traits.velocity_signs * scales * FLIP
    if traits.velocity_frame == "body":
        return velocity
    return velocity @ rotation(yaw=heading_of(state, traits))


class Odometer:
    """Sums velocities. The height leans on the rangefinder: a real `h` lost 0.7 m in 20 s."""

    def __init__(self, traits: Traits) -> None:
        self._traits = traits
        self._position = np.zeros(3)
        self._floor_z, self._edge_at = 0.0, -math.inf
        self._start_heading = 0.0
        self._stamp: float | None = None

    def update(self, state: State, aloft: bool) -> Odometry:
        heading = heading_of(state, self._traits)
        if self._stamp is None:
            self._stamp, self._start_heading = state.stamp, heading
        elapsed, self._stamp = min(state.stamp - self._stamp, LONGEST_STEP_S), state.stamp
        yaw = heading - self._start_heading
        attitude = rotation(state.roll, -state.pitch, yaw)
        velocity = np.zeros(3)
        if aloft and not state.grounded:  # on the ground it goes on reporting a velocity
            velocity = rotation(yaw=yaw) @ level_velocity(state, self._traits)
        self._position = self._position + velocity * elapsed
        if aloft and state.range_m < math.inf:
            self._correct_height(state.stamp, state.range_m * attitude[2, 2])
        return Odometry(state.stamp, self._position, attitude, velocity @ attitude)

    def _correct_height(self, stamp: float, above_floor_m: float) -> None:
        surprise = self._floor_z + above_floor_m - self._position[2]
        if abs(surprise) > FLOOR_STEP_M:
            self._edge_at = stamp
        if stamp - self._edge_at < EDGE_S:
            self._floor_z -= surprise
        else:
            self._position[2] += RANGE_SHARE * surprise
