"""Keys and sticks in a thread of their own, so that they never wait behind the graph."""

import threading
from collections import deque
from collections.abc import Callable

from drone_stack.core.stage import Message
from drone_stack.vehicles.teleop.controls import Controls

PERIOD_S = 0.1  # of the sticks, while nothing changes


class Listener:
    def __init__(
        self, controls: Controls, clock: Callable[[], float], at_once: Callable[[Message], None]
    ) -> None:
        self._controls, self._clock, self._at_once = controls, clock, at_once
        self._heard: deque[Message] = deque()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def heard(self) -> list[Message]:
        """All that `at_once` has been given since the last call."""
        return [self._heard.popleft() for _ in range(len(self._heard))]

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _listen(self) -> None:
        while not self._closed.wait(PERIOD_S / 5):  # a moving stick reports hundreds of times
            for message in self._controls.listen(PERIOD_S * 4 / 5, self._clock):
                self._at_once(message)
                self._heard.append(message)
