"""The vehicle's process. It obeys at once, senses when it is given a turn, and lands if left."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Protocol

from drone_stack.core import topics
from drone_stack.core.clock import Clock
from drone_stack.core.data import Request
from drone_stack.core.errors import EXPECTED, DroneStackError
from drone_stack.core.stage import TICK_S, Inbox, Message
from drone_stack.pipeline.live.supervisor import Beat, supervise
from drone_stack.pipeline.turns import POLL_S, Build, Done, Turn
from drone_stack.vehicles.stage import VehicleStage

UNPROMPTED_S = 0.3  # without a turn for this long, it takes its own


class Ports(Protocol):
    """How data comes and goes, beside the pipe."""

    inbox: Inbox

    def wait(self, pipe: Connection | None, clock: Clock) -> None:
        """Return soon after something has reached the inbox or the pipe, and within a tick."""

    def send(self, messages: list[Message]) -> None: ...


class PipeOnly:
    def __init__(self) -> None:
        self.inbox = Inbox()

    def wait(self, pipe: Connection | None, clock: Clock) -> None:
        wait([pipe] if pipe else [], POLL_S)

    def send(self, messages: list[Message]) -> None:
        pass


class Cockpit:
    def __init__(
        self, stage: VehicleStage, ports: Ports, build: Build, pipe: Connection, signals: list[int]
    ) -> None:
        self._stage, self._ports, self._watched = stage, ports, build.watched
        self._clock = build.clock or Clock()
        self._pipe: Connection | None = pipe  # None once the flight's command has gone
        self._sender = ThreadPoolExecutor(1)  # a frozen reader must not stop the watchdog
        self._signals = signals
        if signals and not stage.depends_on_us(self._clock()):
            raise DroneStackError("the vehicle node was told to stop while it connected")
        self._sender.submit(pipe.send, (stage.inputs, stage.outputs))

    def run(self, beat: Beat) -> None:
        stage, inbox = self._stage, self._ports.inbox
        obeyed = sensed = self._clock()
        while self._pipe or stage.depends_on_us(self._clock()):
            self._ports.wait(self._pipe, self._clock)
            turn, now = self._read_orders(), self._clock()
            if inbox.has_news() or now - obeyed >= TICK_S:
                if self._pipe is None:
                    inbox.put(topics.VEHICLE_LAND, Request(now))
                stage.obey(now, inbox)
                inbox.mark_read()
                obeyed = now
                beat(stage.depends_on_us(now))
            if turn or now - sensed >= UNPROMPTED_S:
                sensed = now
                self._report(now, answer=turn)
        beat(False)  # closing a driver takes seconds

    def _read_orders(self) -> bool:
        """Whether a turn was among them."""
        turn = False
        try:
            while self._pipe and self._pipe.poll():
                if isinstance(order := self._pipe.recv(), Turn):
                    turn = True
                else:
                    self._ports.inbox.put(*order)
        except (EOFError, OSError):
            self._pipe = None
        return turn

    def _report(self, now: float, answer: bool) -> None:
        sent = list(self._stage.report(now))
        self._ports.send(sent)
        if answer and self._pipe:
            watched = [message for message in sent if message.topic in self._watched]
            done = Done(now, [topic for topic, _ in sent], watched, bool(self._signals))
            self._sender.submit(self._pipe.send, done)


OpenPorts = Callable[[Build, VehicleStage], AbstractContextManager[Ports]]


def live(
    open_ports: OpenPorts, build: Build, pipe: Connection, beat: Beat, signals: list[int]
) -> None:
    """One life of the process. The vehicle comes first: it may be waiting to be stopped."""
    try:
        stage = build.stage()
        assert isinstance(stage, VehicleStage)
        with closing(stage), open_ports(build, stage) as ports:
            Cockpit(stage, ports, build, pipe, signals).run(beat)
    except EXPECTED as error:
        with suppress(ConnectionError):
            pipe.send(error)
        sys.exit(1)


@contextmanager
def _pipe_only(_build: Build, _stage: VehicleStage) -> Iterator[Ports]:
    yield PipeOnly()


if __name__ == "__main__":
    supervise(sys.argv[1], partial(live, _pipe_only))
