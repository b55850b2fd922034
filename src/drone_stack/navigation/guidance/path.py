"""The line to fly, measured by distance along it."""

import numpy as np

from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.perception.locator.route import Route

MILLING = 2.2  # route scales across
DETOUR = 1.5  # times the direct way; a square corner is 1.41
HOVER_SHARE = 0.2  # of the usual speed: slower keyframes were taken while looking round


class Path:
    def __init__(self, points: Array, yaws: Array) -> None:
        """`points` (n, 3) are distinct; `yaws` are the unwrapped headings flown at them."""
        self.points, self._yaws = points, yaws
        self.along = arc_lengths(points)
        self.length = float(self.along[-1])
        self._steps = np.diff(points, axis=0)
        self._tangents = np.gradient(points, self.along, axis=0)

    def reversed(self) -> "Path":
        """The way back, tail first, so that the camera sees what it was taught."""
        return Path(self.points[::-1], self._yaws[::-1])

    def point(self, along: float) -> Array:
        """Goes on straight past the end, so that there is always a target ahead."""
        beyond = max(along - self.length, 0.0)
        return self._at(along, self.points) + beyond * self._tangents[-1]

    def tangent(self, along: float) -> Array:
        direction = self._at(along, self._tangents)
        return np.asarray(direction / (np.linalg.norm(direction) + 1e-9))

    def yaw(self, along: float) -> float:
        return float(np.interp(along, self.along, self._yaws))

    def nearest(self, position: Array, low: float, high: float) -> float:
        """Distance along the path of its nearest point between `low` and `high`."""
        first = min(max(int(np.searchsorted(self.along, low)) - 1, 0), len(self._steps) - 1)
        window = slice(first, max(int(np.searchsorted(self.along, high)), first + 1))
        steps, offsets = self._steps[window], position - self.points[:-1][window]
        shares = np.clip((offsets * steps).sum(axis=1) / (steps**2).sum(axis=1), 0, 1)
        best = int(np.linalg.norm(offsets - shares[:, None] * steps, axis=1).argmin())
        return float(self.along[first + best] + shares[best] * np.linalg.norm(steps[best]))

    def speed_limits(self, acceleration: float, yaw_rate: float) -> Array:
        """At each point: what its curvature and turning allow, and braking for what follows."""
        curvature = np.linalg.norm(np.gradient(self._tangents, self.along, axis=0), axis=1)
        turning = np.abs(np.gradient(self._yaws, self.along))
        squared = np.minimum(acceleration / (curvature + 1e-9), (yaw_rate / (turning + 1e-9)) ** 2)
        squared[-1] = 0
        reach = 2 * acceleration * self.along
        return np.asarray(np.sqrt(np.minimum.accumulate((squared + reach)[::-1])[::-1] - reach))

    def _at(self, along: float, rows: Array) -> Array:
        return np.array([np.interp(along, self.along, column) for column in rows.T])


def path_of(route: Route) -> tuple[Path, Array]:
    """The first flight's line without its hovering, and each keyframe's distance along it."""
    places = route.places
    moving = places["speed"] > HOVER_SHARE * np.quantile(places["speed"], 0.75)
    kept, last = [0], len(places) - 1
    positions = places["position"] / route.scale_m
    for index in np.flatnonzero(moving[:last]).tolist():
        del kept[_before_milling(positions, kept, index) + 1 :]
        gaps = np.linalg.norm(positions[[kept[-1], last]] - positions[index], axis=1)
        near_end = gaps[1] < 0.5 and index > last - 4
        if gaps[0] > 0.5 and not near_end:
            kept.append(index)
    kept.append(last)
    path = Path(places["position"][kept], np.unwrap(places["yaw"])[kept])
    return path, np.interp(route.keyframes["place"], kept, path.along)


def _before_milling(positions: Array, kept: list[int], index: int) -> int:
    """Which of `kept` to go on from: the last, unless the pilot has milled about since another.

    A path that doubles back on itself would be circled for ever. `positions` are in route scales.
    """
    start, here = len(kept) - 1, positions[index]
    for earlier in range(len(kept) - 2, -1, -1):
        if np.linalg.norm(positions[kept[earlier] : index] - here, axis=1).max() > MILLING:
            break
        direct = np.linalg.norm(positions[kept[earlier]] - here)
        if arc_lengths(positions[[*kept[earlier:], index]])[-1] > DETOUR * direct:
            start = earlier
    return start
