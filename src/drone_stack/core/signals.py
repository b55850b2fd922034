"""Stop signals as a request to land, not as the end of the process."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.topics import Topic

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
INSIST_AFTER_S = 1.0  # sooner, it is a held key, or a launch file passing the terminal's on


def caught_signals() -> list[int]:
    """From now on, the list of the stop signals that this process has had."""
    caught: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: caught.append(number))
    return caught


@contextmanager
def signals_handled(handler: Callable[..., object]) -> Iterator[None]:
    before = [signal.signal(number, handler) for number in STOP_SIGNALS]
    try:
        yield
    finally:
        for number, earlier in zip(STOP_SIGNALS, before, strict=True):
            signal.signal(number, earlier)


class Stop:
    """The wish to land: on safe ground at first, and straight down when a person insists."""

    def __init__(self) -> None:
        self.request: Topic[Request] | None = None
        self._asked_at = math.inf

    def set(self) -> None:
        self.request = self.request or topics.LAND

    def ask(self) -> None:
        """As `set`, but a person who asks again, after a pause, insists."""
        self.set()
        if time.monotonic() - self._asked_at >= INSIST_AFTER_S:
            self.request = topics.VEHICLE_LAND
        self._asked_at = time.monotonic()
