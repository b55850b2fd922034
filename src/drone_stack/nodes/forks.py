"""Nodes as forks of one process, so that they share its imports: 300 MB, and most of the start."""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from setproctitle import setproctitle

from drone_stack.core.signals import caught_signals
from drone_stack.nodes.network import Network
from drone_stack.pipeline.process import StageProcess, launch


class Fork:
    """As much of `Popen` as is needed. Its parent tells its pid, and later its exit status."""

    def __init__(self, parent: subprocess.Popen[bytes], news: Connection) -> None:
        self.args, self._parent, self._news = parent.args, parent, news
        self.returncode: int | None = None
        self._pid: int | None = None

    @property
    def pid(self) -> int:
        while self._pid is None and self.returncode is None:
            self._listen()
        return self._pid or self._parent.pid

    def poll(self) -> int | None:
        while self.returncode is None and self._news.poll():
            self._listen()
        return self.returncode

    def wait(self) -> int:
        while self.returncode is None:
            self._listen()
        return self.returncode

    def send_signal(self, number: int) -> None:
        pid = self.pid
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def _listen(self) -> None:
        try:
            if self._pid is None:
                self._pid = self._news.recv()
            else:
                self.returncode = self._news.recv()
        except (EOFError, OSError):
            self.returncode = self._parent.wait()


@contextmanager
def forked(module: str, names: Sequence[str], network: Network) -> Iterator[list[StageProcess]]:
    """Run `module`, which calls `fork_each`. The caller closes the nodes before the block ends."""
    orders, news = ([Pipe() for _ in names] for _ in range(2))
    for name, (ours, _) in zip(names, news, strict=True):
        ours.send(name)
    theirs = [end for _, end in (*orders, *news)]
    with launch([module, *network.arguments], theirs, network.environment) as parent:
        yield [
            StageProcess(name, Fork(parent, told), [pipe])
            for name, (pipe, _), (told, _) in zip(names, orders, news, strict=True)
        ]


def fork_each(descriptors: str) -> tuple[str, Connection]:
    """Returns in each fork, with its name and its pipe for orders. The parent exits after them."""
    caught_signals()
    gc.freeze()  # or each fork's collector would write to, and so copy, every shared page
    pipes = [Connection(int(descriptor)) for descriptor in descriptors.split(",")]
    count, forks = len(pipes) // 2, {}
    for orders, news in zip(pipes[:count], pipes[count:], strict=True):
        name = news.recv()
        if (pid := os.fork()) == 0:
            for pipe in set(pipes) - {orders}:
                pipe.close()
            setproctitle(f"{name} (drone_stack)")
            return name, orders
        orders.close()
        forks[pid] = news
        with suppress(ConnectionError):
            news.send(pid)
    while forks:
        pid, status = os.wait()
        with closing(forks.pop(pid)) as news, suppress(ConnectionError):
            news.send(os.waitstatus_to_exitcode(status))
    sys.exit()
