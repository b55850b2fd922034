"""Baselines that stand in for the locator, and feed the shared filter and guidance."""

from collections.abc import Iterator

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Fix, Odometry, Pose
from drone_stack.core.geometry import heading
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.network import PlaceNetwork
from drone_stack.perception.locator.route import Route

WINDOW = 30  # keyframes either way


def fix_near(route: Route, pose: Pose, keyframe: int) -> Fix:
    """`pose` relative to the nearest keyframe within reach of `keyframe`."""
    first = max(keyframe - WINDOW, 0)
    distances = np.linalg.norm(
        route.places["position"][first : keyframe + WINDOW] - pose.position, axis=1
    )
    return route.relative_to(first + int(distances.argmin()), pose)


class PoseAsFix(Stage):
    """Takes a pose topic at its word: the odometry's, or the simulator's truth."""

    outputs = (topics.FIX,)

    def __init__(self, route: Route, source: Topic[Odometry]) -> None:
        self.inputs, self.trigger = (source,), source
        self._route, self._source, self._keyframe = route, source, 0

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        reading = inbox.new(self._source)[-1]
        pose = Pose(reading.stamp, reading.position, heading(reading.attitude))
        fix = fix_near(self._route, pose, self._keyframe)
        self._keyframe = fix.keyframe or 0
        yield Message(topics.FIX, fix)


class NetworkAlone:
    """A pose network's answer to each frame, as the paper uses it."""

    def __init__(self, route: Route, network: PlaceNetwork) -> None:
        self.route, self._network = route, network

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix:
        return self._network(sight).fix(stamp)
