"""A stage's process, as seen by the one that gives it turns."""

import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Protocol

from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import Topic
from drone_stack.pipeline.turns import Order, Turn, speaks_within

LONG_JOB_S = 120.0  # loading a model, building a world, closing a bag
LATE_S = 3.0  # for one that has missed its turn, and may be frozen


class Process(Protocol):
    """A `subprocess.Popen`, or its like."""

    returncode: int | None

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def send_signal(self, number: int, /) -> None: ...

    def kill(self) -> None: ...


def launch(
    command: Sequence[str], pipes: Sequence[Connection], environment: Mapping[str, str] | None
) -> subprocess.Popen[bytes]:
    """Runs `python -m MODULE PIPES ARGUMENTS`, where `command` is the module and arguments."""
    descriptors = [pipe.fileno() for pipe in pipes]
    module, *arguments = command
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, ",".join(map(str, descriptors)), *arguments],
        stdin=subprocess.DEVNULL,
        env=environment,
        pass_fds=descriptors,
        process_group=0,  # Ctrl-C and Ctrl-Z are for our process alone
    )
    for pipe in pipes:
        pipe.close()
    return process


class StageProcess:
    def __init__(self, name: str, process: Process, pipes: Sequence[Connection]) -> None:
        """A process that restarts itself needs a pipe for each life: it may die in mid-sentence."""
        self.name, self.process, self._pipes = name, process, list(pipes)
        self.inputs: tuple[Topic[Any], ...] = ()
        self.next_turn = Turn()
        self.skipped = False
        self._telling = threading.Lock()

    def tell(self, order: Order) -> None:
        with self._telling, suppress(OSError):  # it has died, which `answer` reports
            self._pipes[0].send(order)

    def answer(self, patience_s: float) -> Any:
        """None if the process is silent or dead. An expected failure of its own is raised here."""
        pipe = self._pipes[0]
        if not speaks_within(pipe, patience_s):
            return None
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            self._life_ended()
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def required_answer(self) -> Any:
        if (answer := self.answer(LONG_JOB_S)) is None:
            self.skipped = True
            raise DroneStackError(self.trouble())
        return answer

    def trouble(self) -> str:
        status = self.process.poll()
        how = "does not answer" if status is None else f"has died with status {status}"
        return f"the {self.name} node {how}"

    def close(self) -> None:
        """The end of its orders tells a process to close its stage, here as when we are killed."""
        self._end_orders()
        try:
            while self.answer(LATE_S if self.skipped else LONG_JOB_S) is not None:
                pass
        finally:
            self.process.kill()
            self.process.wait()
            self._pipes[0].close()

    def _end_orders(self) -> None:
        for pipe in self._pipes:
            with socket.fromfd(pipe.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as orders:
                orders.shutdown(socket.SHUT_WR)

    def _life_ended(self) -> None:
        self.process.wait()
