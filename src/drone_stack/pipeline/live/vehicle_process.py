"""The vehicle's supervised process, as the flight's command sees it."""

import logging
from collections.abc import Mapping, Sequence
from multiprocessing import Pipe
from typing import Any

from drone_stack.core.errors import EXPECTED
from drone_stack.core.stage import TICK_S, Message
from drone_stack.core.topics import Topic
from drone_stack.pipeline.process import StageProcess, launch
from drone_stack.pipeline.turns import CLOCK_OWNER, Build, Done, Turn

LIVES = 4

log = logging.getLogger(__name__)


class VehicleProcess(StageProcess):
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        ours, theirs = zip(*(Pipe() for _ in range(LIVES)), strict=True)
        super().__init__(CLOCK_OWNER, launch(command, theirs, environment), ours)
        self.outputs: tuple[Topic[Any], ...] = ()
        self._connected = self._asked = False

    def connect(self, build: Build) -> None:
        self.tell(build)
        self.inputs, self.outputs = self.required_answer()
        self._connected = True

    def deliver(self, message: Message) -> None:
        """At once, and from any thread."""
        if message.topic in self.inputs:
            self.tell(message)

    def sense(self) -> Done | None:
        """None if it is late, or being restarted."""
        if not self._asked:
            self._asked = True
            self.tell(Turn())
        try:
            answer = self.answer(TICK_S)
        except EXPECTED as error:
            log.warning("the vehicle node cannot go on: %s", error)
            return None
        if not isinstance(answer, Done):  # a new life first says what it has
            return None
        self._asked = False
        return answer

    def close(self) -> None:
        """Returns once the vehicle no longer depends on us: it is never killed in the air."""
        if not self._connected:
            self.process.kill()  # or the supervisor would try again
        self._end_orders()
        for pipe in self._pipes:
            pipe.close()
        self.process.wait()

    def _life_ended(self) -> None:
        if not self._connected:
            self.process.kill()
        if len(self._pipes) == 1 or not self._connected:
            self.process.wait()
            return
        log.warning("the vehicle node has died or frozen: restarting it, to stop and land")
        with self._telling:
            self._pipes.pop(0).close()
        self._asked = False
