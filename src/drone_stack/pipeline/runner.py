"""The graph in one process, in lockstep with a clock that the caller owns."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from drone_stack.core.stage import Inbox, Message, Stage, step_if_due
from drone_stack.core.topics import Topic


class Runner:
    """On each tick every stage that is due steps once, in order.

    A message reaches later stages within its tick, and earlier ones on the next.
    """

    def __init__(self, stages: Iterable[Stage]) -> None:
        self._stages = [(stage, Inbox()) for stage in stages]
        self._readers: dict[Topic[Any], list[Inbox]] = defaultdict(list)
        for stage, inbox in self._stages:
            for topic in stage.inputs:
                self._readers[topic].append(inbox)

    def deliver(self, message: Message) -> None:
        for inbox in self._readers[message.topic]:
            inbox.put(message.topic, message.datum)

    def tick(self, now: float) -> list[Message]:
        """Everything that was sent."""
        sent = []
        for stage, inbox in self._stages:
            for message in step_if_due(stage, now, inbox):
                self.deliver(message)
                sent.append(message)
        return sent

    def close(self) -> None:
        for stage, _ in self._stages:
            stage.close()
