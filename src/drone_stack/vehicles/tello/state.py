"""One state datagram, in SI units but still in the Tello's own axes."""

import math
from dataclasses import dataclass

import djitellopy
import numpy as np

from drone_stack.core.geometry import Array

NEAREST_CM, FURTHEST_CM = 10, 1000  # the rangefinder says 10 when too near, 6553 when too far
BOUNDS = {
    **dict.fromkeys(("roll", "pitch", "yaw"), (-360, 360)),
    **dict.fromkeys(("vgx", "vgy", "vgz"), (-200, 200)),
    "tof": (0, 65535),
    "bat": (0, 100),
    "time": (0, 10**9),
}


@dataclass(frozen=True, eq=False)
class State:
    stamp: float  # of its arrival
    roll: float  # right side down
    pitch: float  # nose up
    yaw: float  # from the heading at power-on
    velocity: Array  # vgx, vgy, vgz
    range_m: float
    battery: float
    motor_s: int

    @property
    def grounded(self) -> bool:
        return self.range_m <= NEAREST_CM / 100


def parse_state(stamp: float, text: str) -> State | None:
    """None unless every field that we use is there, and possible."""
    fields = djitellopy.Tello.parse_state(text)
    if not all(key in fields and low <= fields[key] <= high for key, (low, high) in BOUNDS.items()):
        return None
    return State(
        stamp,
        roll=math.radians(fields["roll"]),
        pitch=math.radians(fields["pitch"]),
        yaw=math.radians(fields["yaw"]),
        velocity=np.array([fields["vgx"], fields["vgy"], fields["vgz"]]) / 10,
        range_m=fields["tof"] / 100 if fields["tof"] < FURTHEST_CM else math.inf,
        battery=fields["bat"] / 100,
        motor_s=fields["time"],
    )
