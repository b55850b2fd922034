"""Stages that time another over ROS: one publishes frames, and one hears their results."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from drone_stack.core import topics
from drone_stack.core.data import Calibration, Fraction, Frame, Range
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.evaluation.speed.cruise import GROUND_HEIGHT_M, Cruise, Moment
from drone_stack.evaluation.speed.rows import Size

ELAPSED = topics.PROGRESS  # no stage that is timed uses it, so it can carry the seconds


class Chain(NamedTuple):
    """The nodes that do what a stage's row does in Python, from one topic to another."""

    nodes: tuple[str, ...]
    image: Topic[Frame]
    result: Topic[Any]


CHAINS = {
    "denoiser": Chain(("denoiser",), topics.FRONT_IMAGE, topics.DENOISED),
    "locator": Chain(("denoiser", "locator"), topics.FRONT_IMAGE, topics.FIX),
    "steering": Chain(("steering",), topics.DENOISED, topics.SALIENCY),
    "landing_zone": Chain(("landing_zone",), topics.DOWN_IMAGE, topics.LANDING_ZONE),
}


class Source(Stage):
    """So many frames of each size in turn, stamped by the machine's clock as they are sent."""

    def __init__(self, image: Topic[Frame], sizes: Sequence[Size], frames: int) -> None:
        self._image, self._down = image, image is topics.DOWN_IMAGE
        self._info = topics.DOWN_INFO if self._down else topics.FRONT_INFO
        self.outputs = (topics.ODOMETRY, topics.RANGE, self._info, image)
        self._moments = self._in_turn(sizes, frames)

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        cruise, moment = next(self._moments)
        stamp, odometry = time.monotonic(), moment.odometry
        camera = cruise.down_camera if self._down else cruise.camera
        yield Message(topics.ODOMETRY, replace(odometry, stamp=stamp))
        yield Message(topics.RANGE, Range(stamp, GROUND_HEIGHT_M / odometry.attitude[2, 2]))
        yield Message(self._info, Calibration(stamp, camera))
        yield Message(self._image, Frame(stamp, moment.image))

    def _in_turn(self, sizes: Sequence[Size], frames: int) -> Iterator[tuple[Cruise, Moment]]:
        for number, size in enumerate(sizes):
            cruise = Cruise(*size)
            moments = (cruise.below if self._down else cruise.ahead)(number * frames)
            yield from ((cruise, moment) for moment in itertools.islice(moments, frames))


class Sink(Stage):
    outputs = (ELAPSED,)

    def __init__(self, result: Topic[Any]) -> None:
        self.inputs = (result,)

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        for result in inbox.new(self.inputs[0]):
            yield Message(ELAPSED, Fraction(now, time.monotonic() - result.stamp))
