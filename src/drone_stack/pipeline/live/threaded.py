"""A stage in a thread of its own, so that a slow or stuck one cannot hold up the mission."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from drone_stack.core.stage import Inbox, Message, Stage, step_if_due

MAX_UNREAD = 1000  # messages: several seconds of them

log = logging.getLogger(__name__)


class Threaded(Stage):
    """As a node over ROS: a late answer joins a later tick, and one that fails falls silent."""

    def __init__(self, name: str, stage: Stage, patience_s: Callable[[], float]) -> None:
        """`patience_s` is what is left of this tick's wait, which all such stages share."""
        self._name, self._patience_s, self._failed = name, patience_s, False
        self.inputs, self.outputs = stage.inputs, stage.outputs
        self._stage, self._inbox = stage, Inbox()
        self._unread: list[Message] = []
        self._thread = ThreadPoolExecutor(1)
        self._step: Future[list[Message]] | None = None

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self._unread += [Message(t, datum) for t in self.inputs for datum in inbox.new(t)]
        yield from self._answer(0.0)
        if self._step is not None or self._failed:
            del self._unread[:-MAX_UNREAD]
            return
        for message in self._unread:
            self._inbox.put(*message)
        self._unread.clear()
        self._step = self._thread.submit(step_if_due, self._stage, now, self._inbox)
        yield from self._answer(self._patience_s())

    def close(self) -> None:
        self._thread.shutdown()
        self._stage.close()

    def _answer(self, patience_s: float) -> list[Message]:
        if self._step is None or wait([self._step], patience_s).not_done:
            return []
        step, self._step = self._step, None
        if error := step.exception():
            self._failed = True
            log.error("%s has failed: flying on without it", self._name, exc_info=error)
            return []
        return step.result()
