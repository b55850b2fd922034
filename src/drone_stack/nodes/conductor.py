"""The graph as ROS nodes, a process each, in lockstep with a clock that the caller owns."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import Any

from drone_stack.core.errors import DroneStackError
from drone_stack.core.settings import Section
from drone_stack.core.stage import Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.nodes.network import confined, flight_namespace, own_domain
from drone_stack.nodes.turns import CLOCK_OWNER, POLL_S, Build, Discover, Done, Turn

FROZEN_S = 10.0  # of wall-clock time without an answer
LONG_JOB_S = 120.0  # loading a model, building a world, closing a bag

log = logging.getLogger(__name__)


class NodeProcess:
    def __init__(self, name: str, arguments: list[str], environment: Mapping[str, str]) -> None:
        self.name = name
        self.inputs: tuple[Topic[Any], ...] = ()
        self.next_turn = Turn()
        self.skipped = False
        self._pipe, theirs = Pipe()
        with theirs:
            module = ["-P", "-m", "drone_stack.nodes.follower"]
            self.process = subprocess.Popen(
                [sys.executable, *module, name, str(theirs.fileno()), *arguments],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the conductor's process alone
            )

    def tell(self, order: Build | Discover | Turn) -> None:
        with suppress(ConnectionError):  # it has died, which `answer` reports
            self._pipe.send(order)

    def answer(self, patience_s: float) -> Any:
        """None if the node is silent or dead. An expected failure of its own is raised here."""
        polls = round(patience_s / POLL_S)
        if not (self._pipe.poll() or any(self._pipe.poll(POLL_S) for _ in range(polls))):
            return None
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self.process.wait()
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
        """The end of its orders tells a node to close its stage, here as when we are killed."""
        with socket.fromfd(self._pipe.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as orders:
            orders.shutdown(socket.SHUT_WR)
        try:
            while self.answer(0.0 if self.skipped else LONG_JOB_S) is not None:
                pass
        finally:
            self.process.kill()
            self.process.wait()
            self._pipe.close()


class Conductor:
    """`pipeline.runner.Runner` over ROS: the same order, so the same flight under any load.

    A node that is dead or frozen loses its turns until it answers again. The others then see
    its data go stale, as they would in the air.
    """

    def __init__(
        self,
        stages: Mapping[str, Callable[[], Stage]],
        settings: Section,
        watched: Iterable[Topic[Any]],
        frozen_s: float = FROZEN_S,
    ) -> None:
        self.signalled = False  # a node's process was asked to stop
        self._frozen_s = frozen_s
        namespace = flight_namespace()
        arguments = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:=/{namespace}"]
        arguments += ["-r", "/diagnostics:=diagnostics"]  # stamps are on this flight's own clock
        with ExitStack() as stack:
            self.domain = stack.enter_context(own_domain(namespace))
            environment = confined(os.environ) | {"ROS_DOMAIN_ID": str(self.domain)}
            self.nodes: dict[str, NodeProcess] = {}
            for name in reversed(list(stages)):  # the stack unwinds in the graph's order
                self.nodes = {name: NodeProcess(name, arguments, environment), **self.nodes}
                stack.callback(self.nodes[name].close)
            *first, last = self.nodes.values()
            for group in (first, [last]):  # so the recorder writes nothing if another cannot start
                for node in group:
                    node.tell(Build(stages[node.name], settings, frozenset(watched)))
                for node in group:
                    node.inputs = node.required_answer()
            for node in self.nodes.values():
                node.tell(Discover(len(stages)))
            for node in self.nodes.values():
                node.required_answer()
            self.close = stack.pop_all().close

    def deliver(self, message: Message) -> None:
        for node in self.nodes.values():
            if message.topic in node.inputs:
                node.next_turn.delivered.append(message)

    def tick(self, now: float) -> list[Message]:
        """What was sent on the watched topics."""
        watched = []
        for node in self.nodes.values():
            if node.skipped:
                if (late := node.answer(0.0)) is None:
                    continue
                log.warning("the %s node answers again", node.name)
                node.skipped = False
                watched += self._accept(late)
            turn, node.next_turn = node.next_turn, Turn()
            turn.now = now
            node.tell(turn)
            if node.name == CLOCK_OWNER:  # without it, time stands still
                watched += self._accept(node.required_answer())
            elif (done := node.answer(self._frozen_s)) is not None:
                watched += self._accept(done)
            else:
                log.warning("%s: flying on without it", node.trouble())
                node.skipped = True
        return watched

    def _accept(self, done: Done) -> list[Message]:
        self.signalled |= done.signalled
        for topic in done.sent:
            for node in self.nodes.values():
                if topic in node.inputs and not node.skipped:
                    node.next_turn.expected[topic] += 1
                    node.next_turn.sent_at[topic] = done.now
        return done.watched
