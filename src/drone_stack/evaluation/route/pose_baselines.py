"""Baselines that stand in for the locator, and feed the shared filter and guidance."""

import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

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
RECENT_FIXES = 15
COVARIANCE_SHARE = 0.125  # with more doubt they crawl, and then the odometry's drift wins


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
    """A pose network's answer to each frame, as the paper uses it.

    Its law only searches on from the last point of the path, so an answer that lies far from where
    the drone was counts as none.
    """

    def __init__(self, route: Route, network: PlaceNetwork) -> None:
        self.route, self._network = route, network
        self._keyframes = deque([0], maxlen=RECENT_FIXES)

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix:
        answer = self._network(sight)
        keyframe = int(answer.scores.argmax())
        if abs(keyframe - statistics.median(self._keyframes)) > WINDOW:
            return Fix(stamp)
        self._keyframes.append(keyframe)
        return replace(answer, covariance=COVARIANCE_SHARE * answer.covariance).fix(stamp)
