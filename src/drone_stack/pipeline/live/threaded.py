"""A stage in a thread of its own, so that a slow or stuck one cannot hold up the mission."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from drone_stack.core.stage import TICK_S, Inbox, Message, Stage, step_if_due

MAX_UNREAD = 1000  # messages: several seconds of them


class Threaded(Stage):
    """As a node over ROS: it is waited for one tick, and a late answer joins a later tick."""

    def __init__(self, stage: Stage) -> None:
        self.inputs, self.outputs = stage.inputs, stage.outputs
        self._stage, self._inbox = stage, Inbox()
        self._unread: list[Message] = []
        self._thread = ThreadPoolExecutor(1)
        self._step: Future[list[Message]] | None = None

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self._unread += [Message(t, datum) for t in self.inputs for datum in inbox.new(t)]
        yield from self._answer(0.0)
        if self._step is not None:
            del self._unread[:-MAX_UNREAD]
            return
        for message in self._unread:
            self._inbox.put(*message)
        self._unread.clear()
        self._step = self._thread.submit(step_if_due, self._stage, now, self._inbox)
        yield from self._answer(TICK_S)

    def close(self) -> None:
        self._thread.shutdown()
        self._stage.close()

    def _answer(self, patience_s: float) -> list[Message]:
        if self._step is None or wait([self._step], patience_s).not_done:
            return []
        step, self._step = self._step, None
        return step.result()
