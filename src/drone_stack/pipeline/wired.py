"""Stages that share a process, but hear each other as they would over ROS.

ROS messages hold ranges as float32, times as nanoseconds and attitudes as quaternions. A flight
magnifies even those roundings, so only stages that all get them fly, and replay, the same flight.
"""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache

from drone_stack.core.data import Request
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.messages.codec import decode, encode


class Wired(Stage):
    def __init__(self, stage: Stage) -> None:
        self.inputs, self.outputs, self.trigger = stage.inputs, stage.outputs, stage.trigger
        self._stage = stage

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        return as_received(self._stage.step(now, inbox), now)

    def close(self) -> None:
        self._stage.close()


def as_received(messages: Iterable[Message], now: float) -> Iterator[Message]:
    """What a node, or the reader of a bag, gets of `messages` that were sent at `now`."""
    for topic, datum in messages:
        try:
            heard = datum if topic.kind is Request else decode(topic, encode(topic, datum), now)
        except DroneStackError as error:
            _warn_once(f"dropped a message on {topic.name}: {error}")
        else:
            yield Message(topic, heard)


@lru_cache
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning(text)
