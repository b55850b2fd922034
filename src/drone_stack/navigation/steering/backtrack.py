"""The way out of a dead end. A side passage is outside the view, so the drone stops to look."""

import math
from typing import NamedTuple

import numpy as np

from drone_stack.core.data import Clearance
from drone_stack.core.geometry import wrap_angle
from drone_stack.navigation.steering.memory import Place, Trail
from drone_stack.perception.steering.clearance import obstacle_points

LOOK_EVERY_M = 1.4
LOOK_RAD = math.radians(75)  # to each side
PASSAGE_M = 2.8  # sideways room that tells a passage from a wide corridor's wall
ENTER_M = 1.8
ELSEWHERE_M = 2.2  # from the trail, allowing for drift
GIVE_UP_M = 6.0  # with no passage found, the way on lay ahead after all
ALIGNED_RAD = 0.2


class Aim(NamedTuple):
    """A heading in the odometry frame that overrules the model's steering."""

    yaw: float
    distance_m: float = 0.0  # 0 turns on the spot


class Backtrack:
    """Notices a reversal, then looks for a passage every few steps back until one is found."""

    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self._aims: list[Aim] = []
        self._reversal: Place | None = None  # where it turned back, and the heading back
        self._looked_at_m = self._flown_m = 0.0
        self._position = np.zeros(2)

    @property
    def retracing(self) -> bool:
        return self._reversal is not None

    def aim(self, clearance: Clearance, seen_from: Place, here: Place) -> Aim | None:
        step_m, self._position = math.dist(here.position, self._position), here.position
        reversal = self._reversal
        if reversal and (passage := self._passage(clearance, seen_from, reversal.yaw)):
            self._aims, self._reversal = [passage._replace(distance_m=0.0), passage], None
        if self._aims:
            self._follow(step_m, here)
        elif self._reversal:
            self._retrace(self._reversal, here)
        elif (back := self._trail.way_back(clearance, seen_from)) is not None:
            self._reversal, self._looked_at_m = Place(here.position, back), -math.inf
        return self._aims[0] if self._aims else None

    def abandon(self) -> None:
        self._aims = []

    def _follow(self, step_m: float, here: Place) -> None:
        yaw, distance_m = self._aims[0]
        self._flown_m += step_m
        aligned = abs(wrap_angle(yaw - here.yaw)) < ALIGNED_RAD
        if self._flown_m >= distance_m if distance_m else aligned:
            self._aims, self._flown_m = self._aims[1:], 0.0

    def _retrace(self, reversal: Place, here: Place) -> None:
        back_m, aside_m = reversal.local(here.position)
        turned = math.cos(here.yaw - reversal.yaw)
        if turned < -0.7:  # it has turned round again by itself
            self._reversal = None
        elif back_m > GIVE_UP_M or abs(aside_m) > PASSAGE_M:
            self._reversal = None
            if self._trail.distances(here.position[None])[0] < ELSEWHERE_M:
                self._aims = [Aim(here.yaw + math.pi)]
        elif back_m > self._looked_at_m + LOOK_EVERY_M:
            side = math.copysign(LOOK_RAD, wrap_angle(here.yaw - reversal.yaw))
            self._aims = [Aim(reversal.yaw + turn) for turn in (side, -side, 0)]
            self._looked_at_m = back_m

    def _passage(self, clearance: Clearance, seen_from: Place, axis: float) -> Aim | None:
        """Sectors that reach far to one side, to where the drone has not been."""
        rays = seen_from.placed(obstacle_points(clearance)) - seen_from.position
        along, across = Place(np.zeros(2), axis).local(rays).T
        sideways = rays[np.abs(across) > np.maximum(PASSAGE_M, 1.5 * np.abs(along))]
        yaws = np.arctan2(sideways[:, 1], sideways[:, 0])
        unknown = [
            yaw for yaw in yaws if not self._trail.runs_along(Place(seen_from.position, yaw))
        ]
        return Aim(float(unknown[len(unknown) // 2]), ENTER_M) if len(unknown) > 1 else None
