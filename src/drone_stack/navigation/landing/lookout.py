"""How near someone could be without having been seen."""

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.landing.people import WALKING_SPEED, in_view
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.zone import circle

BEARINGS = 16
STEP_M, STEPS = 0.5, 60
_POINTS = np.concatenate([circle(np.zeros(2), n * STEP_M, BEARINGS) for n in range(1, STEPS + 1)])


class Lookout:
    """On each bearing, a frame pushes the unseen back to its edge. Then they walk in again."""

    def __init__(self) -> None:
        self._clear_m = np.zeros(BEARINGS)
        self._stamp, self._beneath = 0.0, np.zeros(2)

    def observe(self, stamp: float, view: GroundView, beneath: Array) -> None:
        seen = in_view(_POINTS, view).reshape(STEPS, BEARINGS)
        reach_m = STEP_M * np.logical_and.accumulate(seen).sum(axis=0)
        self._clear_m = np.maximum(self._clear_at(stamp, beneath), reach_m)
        self._stamp, self._beneath = stamp, beneath

    def clear_m(self, now: float, point: Array) -> float:
        """Nobody unseen is nearer than this to `point`, unless they hurried."""
        return float(self._clear_at(now, point).min())

    def _clear_at(self, now: float, point: Array) -> Array:
        towards = circle(np.zeros(2), 1.0, BEARINGS) @ (point - self._beneath)
        return np.asarray(self._clear_m - towards - WALKING_SPEED * (now - self._stamp))
