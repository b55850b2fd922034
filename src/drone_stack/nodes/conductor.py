"""The graph as ROS nodes, a process each, in lockstep with a clock that the caller owns."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from typing import Any

from drone_stack.core.errors import EXPECTED
from drone_stack.core.settings import Section
from drone_stack.core.stage import Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.nodes.forks import forked
from drone_stack.nodes.network import Network, flight_network
from drone_stack.pipeline.process import LONG_JOB_S, StageProcess
from drone_stack.pipeline.turns import (
    CLOCK_OWNER,
    GIVEN_UP_TICKS,
    Build,
    Discover,
    Done,
    Prepare,
    Turn,
)

FROZEN_S = 10.0  # of wall-clock time without an answer
SETTLE_S = 0.3  # for what a skipped node was sent: arriving later, it would pass for a new turn's

log = logging.getLogger(__name__)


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
        network: Network | None = None,
        heirs: Mapping[str, Callable[[], Stage]] | None = None,
    ) -> None:
        """`network` is that of a vehicle node which is running already.

        A node that has one of `heirs` is replaced by it, once, when it is given up.
        """
        self.signalled = False  # a node's process was asked to stop
        self._frozen_s, self._heirs = frozen_s, dict(heirs or {})
        self._build = partial(Build, settings=settings, watched=frozenset(watched))
        self._missed: Counter[str] = Counter()  # turns in a row
        with ExitStack() as stack:
            self._network = network or stack.enter_context(flight_network())
            self.domain, self._open = self._network.domain, stack
            self.nodes = {node.name: node for node in self._start(*stages)}
            *first, last = self.nodes.values()
            for group in (first, [last]):  # so the recorder writes nothing if another cannot start
                for node in group:
                    node.tell(self._build(stages[node.name]))
                for node in group:
                    node.inputs = node.required_answer()
            for node in self.nodes.values():
                node.tell(Discover(len(stages)))
            for node in self.nodes.values():
                node.required_answer()
            self._open = stack.pop_all()

    def close(self) -> None:
        self._open.close()

    def deliver(self, message: Message) -> None:
        for node in self.nodes.values():
            if message.topic in node.inputs and node.process.returncode is None:
                node.next_turn.delivered.append(message)

    def tick(self, now: float) -> list[Message]:
        """What was sent on the watched topics."""
        watched, started, nodes = [], time.monotonic(), list(self.nodes.values())
        # The last node's work holds up no command, so it is not hurried.
        for node, following in zip_longest(nodes, nodes[1:-1]):
            if node.skipped:
                watched += self._look_in_on(node)
                if node.skipped:
                    continue
                if CLOCK_OWNER in self.nodes:
                    time.sleep(SETTLE_S)
            turn, node.next_turn = node.next_turn, Turn()
            turn.now, turn.patience_s = now, self._frozen_s / 2
            node.tell(turn)
            if following and following.next_turn.expected and not following.skipped:
                following.tell(Prepare())
            if node.name == CLOCK_OWNER:  # without it, time stands still
                watched += self.accept(node.required_answer())
            elif (done := self._answer(node, self._patience_s(node, started))) is not None:
                watched += self.accept(done)
            else:
                node.skipped, self._missed[node.name] = True, 1
        return watched

    def accept(self, done: Done) -> list[Message]:
        """Have the nodes wait for what a node has published. Returns what of it is watched."""
        self.signalled |= done.signalled
        for topic, count in Counter(done.sent).items():
            for node in self.nodes.values():
                if topic in node.inputs and not node.skipped:
                    node.next_turn.expected[topic] += count
                    node.next_turn.sent_at[topic] = done.now
        return done.watched

    def _answer(self, node: StageProcess, patience_s: float) -> Any:
        """In real time, a node that fails is only a silent one: the rest must land the drone."""
        try:
            return node.answer(patience_s)
        except EXPECTED as error:
            if CLOCK_OWNER in self.nodes:
                raise
            log.warning("the %s node has failed: %s", node.name, error)
            return None

    def _patience_s(self, node: StageProcess, started: float) -> float:
        """In real time the nodes share one wait, so that many slow ones cannot starve cmd_vel."""
        if CLOCK_OWNER in self.nodes or node.name == "mission":
            return self._frozen_s
        return max(self._frozen_s - (time.monotonic() - started), 0.0)

    def _start(self, *names: str) -> list[StageProcess]:
        nodes = self._open.enter_context(forked("drone_stack.nodes.follower", names, self._network))
        for node in reversed(nodes):  # the stack unwinds in the graph's order
            self._open.callback(node.close)
        return nodes

    def _look_in_on(self, node: StageProcess) -> list[Message]:
        """Take a skipped node's late answer, or its heir's first ones."""
        starting = not node.inputs
        # Simulated time stands still while an heir starts.
        answer = self._answer(node, LONG_JOB_S if starting and CLOCK_OWNER in self.nodes else 0.0)
        if answer is None:
            self._missed[node.name] += 1
            if self._missed[node.name] == GIVEN_UP_TICKS:
                self._give_up(node)
            return []
        if self._missed.pop(node.name) >= GIVEN_UP_TICKS:
            log.warning("the %s node answers again", node.name)
        node.skipped = False
        if starting:
            node.inputs = answer
            return []
        return self.accept(answer)

    def _give_up(self, node: StageProcess) -> None:
        heir = self._heirs.pop(node.name, None)
        log.warning("%s: %s", node.trouble(), "restarting it" if heir else "flying on without it")
        if heir:
            node.process.kill()
            self.nodes[node.name] = node = self._start(node.name)[0]
            node.tell(self._build(heir))
            node.skipped = True
