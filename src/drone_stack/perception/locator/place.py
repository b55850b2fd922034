"""A fix in the words of someone who asks where a picture was taken."""

from dataclasses import dataclass

import numpy as np

from drone_stack.core.data import Fix
from drone_stack.core.geometry import arc_lengths, wrap_angle
from drone_stack.perception.locator.route import Route


@dataclass(frozen=True)
class Place:
    """All but `lost` are None when it is lost."""

    taught_frame: int | None = None  # index in the first taught recording
    progress: float | None = None  # 0 to 1
    heading_offset_rad: float | None = None  # positive when turned left of the taught heading
    lost: bool = True


class Places:
    def __init__(self, route: Route) -> None:
        self._route, places = route, route.places
        steps = arc_lengths(places["position"]) if route.spacing_m else np.arange(len(places))
        self._progress = steps / steps[-1]
        self._yaws = np.unwrap(places["yaw"])

    def of(self, fix: Fix) -> Place:
        if fix.keyframe is None:
            return Place()
        places, pose = self._route.places, self._route.pose_of(fix)
        place = int(self._route.keyframes["place"][fix.keyframe])
        # Between keyframes, by how far the frame lies along the line through its neighbours.
        before, after = max(place - 1, 0), min(place + 1, len(places) - 1)
        step = (places["position"][after] - places["position"][before]) / (after - before)
        ahead = (pose.position - places["position"][place]) @ step / (step @ step + 1e-9)
        exact = place + np.clip(ahead, -2, 2)
        frame, progress, yaw = (
            float(np.interp(exact, np.arange(len(places)), values))
            for values in (places["frame"], self._progress, self._yaws)
        )
        return Place(round(frame), progress, wrap_angle(pose.yaw - yaw), lost=False)
