"""How a pose is put to the paper's networks: four numbers, in the world or along the route."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from drone_stack.core.data import Pose
from drone_stack.core.geometry import Array, arc_lengths, wrap_angle
from drone_stack.perception.locator.route import Route

Bins = tuple[float, float, int]  # the lowest value, a bin's width, and how many

WORLD_REACH_M = 720.0  # either way, on each axis
YAW_BINS = (-math.pi, math.pi / 4, 8)
NEIGHBOURS = 4  # places either way, of which a view is labelled by the nearest
TURN_UNIT_RAD = 0.2


class PoseLabels(ABC):
    """`bins` are for a classifier. A regressor learns a position's `(label - middle) / units`."""

    bins: Sequence[Bins]
    middle: Array
    units: Array

    def __init__(self, route: Route) -> None:
        self.route = route

    @abstractmethod
    def of(self, pose: Pose, place: int) -> Array:
        """The label of a pose near `place`."""

    @abstractmethod
    def seen_from_keyframes(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        """Each answer's offset (n, keyframes, 3) and turn (n, keyframes), in their level frames."""


class WorldLabels(PoseLabels):
    """The paper's: x, y, z and heading."""

    def __init__(self, route: Route, bin_m: float) -> None:
        super().__init__(route)
        rows = route.keyframes
        self.bins = [(-WORLD_REACH_M, bin_m, math.ceil(2 * WORLD_REACH_M / bin_m))] * 3 + [YAW_BINS]
        self.middle = rows["position"].mean(axis=0)
        self.units = rows["position"].std(axis=0) + route.scale_m
        self._positions = torch.tensor(rows["position"].copy()).float()
        self._yaws = torch.tensor(rows["yaw"].copy()).float()

    def of(self, pose: Pose, place: int) -> Array:
        return np.append(pose.position, wrap_angle(pose.yaw))

    def seen_from_keyframes(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        x, y, z = (answers[:, None, :3] - self._positions).unbind(dim=2)
        cos, sin, turns = self._yaws.cos(), self._yaws.sin(), answers[:, 3:4] - self._yaws
        offsets = torch.stack([x * cos + y * sin, y * cos - x * sin, z], dim=2)
        return offsets, turns - math.tau * torch.round(turns / math.tau)


class RouteLabels(PoseLabels):
    """Distance along the route, then left, up and turn from it: these mean the same everywhere."""

    def __init__(self, route: Route, bin_m: float) -> None:
        super().__init__(route)
        self._along = arc_lengths(route.places["position"])
        length, scale_m = float(self._along[-1]), route.scale_m
        self.bins = [
            (-bin_m, bin_m, math.ceil(length / bin_m) + 2),
            *((-unit / 2, unit, 1) for unit in (scale_m, scale_m, TURN_UNIT_RAD)),
        ]
        self.middle = np.array([length / 2, 0, 0])
        self.units = np.array([length / 10, scale_m, scale_m])
        self._keyframe_along = torch.tensor(self._along[route.keyframes["place"]]).float()

    def of(self, pose: Pose, place: int) -> Array:
        first = max(place - NEIGHBOURS, 0)
        steps = self.route.places["position"][first : place + NEIGHBOURS + 1] - pose.position
        nearest = first + int(np.linalg.norm(steps, axis=1).argmin())
        fix = self.route.relative_to(nearest, pose)
        return np.array([self._along[nearest] + fix.offset[0], *fix.offset[1:], fix.yaw])

    def seen_from_keyframes(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        ahead = answers[:, :1] - self._keyframe_along
        left, up, turns = (answers[:, i : i + 1].expand_as(ahead) for i in (1, 2, 3))
        return torch.stack([ahead, left, up], dim=2), turns
