"""The line that a world is flown along, and its gates."""

from dataclasses import dataclass

import numpy as np

from drone_stack.core.geometry import Array, arc_lengths


@dataclass(frozen=True)
class Gate:
    centre: Array
    yaw: float  # the direction in which it is flown through
    opening_m: float  # side of the square opening


@dataclass(frozen=True)
class Course:
    points: Array  # (n, 3), closely spaced
    gates: tuple[Gate, ...]
    teaching_speed: float  # m/s
    wobble_m: float  # root mean square of the scripted pilot's wobble


def gates_along(points: Array, distances: Array, opening_m: float) -> tuple[Gate, ...]:
    """Upright gates centred on the line, at these distances along it."""
    tangents = np.gradient(points, axis=0)
    return tuple(
        Gate(points[i], float(np.arctan2(tangents[i, 1], tangents[i, 0])), opening_m)
        for i in np.searchsorted(arc_lengths(points), distances)
    )
