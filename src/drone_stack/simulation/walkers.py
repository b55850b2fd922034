"""People on foot. They take no notice of the drone."""

import math

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.simulation.scene import Scene

SPEEDS = (0.8, 1.5)  # m/s
PAUSE_ODDS, LONGEST_PAUSE_S = 0.25, 10.0


def add_walker(scene: Scene, waypoints: Array, rng: np.random.Generator) -> None:
    """Someone who goes round `waypoints` (n, 3) for ever, and stops at some of them."""
    points = np.repeat(np.vstack([waypoints, waypoints[:1]]), 2, axis=0)  # arriving and leaving
    steps = np.diff(points, axis=0)
    durations = np.linalg.norm(steps, axis=1) / rng.uniform(*SPEEDS)
    stops = len(durations[::2])
    durations[::2] = rng.uniform(0, LONGEST_PAUSE_S, stops) * (rng.random(stops) < PAUSE_ODDS)
    times = np.concatenate([[0], np.cumsum(durations)])
    start = rng.uniform(0, times[-1])

    def place(time: float) -> tuple[Array, float]:
        time = (time + start) % times[-1]
        leg = int(np.searchsorted(times, time, "right")) - 1
        x, y, _ = steps[min(leg | 1, len(steps) - 2)]  # while waiting, faces the way on
        return points[leg] + steps[leg] * (time - times[leg]) / durations[leg], math.atan2(y, x)

    body, size = scene.mover(place), rng.uniform(0.85, 1.08)
    coat, trousers = rng.uniform(0.05, 0.95, 3), rng.uniform(0.05, 0.5, 3)
    hair = rng.uniform(0.1, 0.8) * np.array([1.0, 0.75, 0.55])
    for at, half, colour in (
        ((0.12, 0.1, 0.45), (0.1, 0.09, 0.5), trousers),
        ((-0.12, -0.1, 0.45), (0.1, 0.09, 0.5), trousers),
        ((0, 0, 1.15), (0.17, 0.28, 0.42), coat),
        ((0, 0, 1.42), (0.11, 0.1, 0.34), hair),
    ):
        place_m, half_m = size * np.array(at), size * np.array(half)
        scene.add("person", "ellipsoid", place_m, half_m, tuple(colour), body=body)
