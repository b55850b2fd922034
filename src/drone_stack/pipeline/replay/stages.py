"""The stages of a replay, and running them in one process."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

from drone_stack.core import topics
from drone_stack.core.data import Diagnostic, Request
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.pipeline.graph import build_stage
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.pipeline.replay.player import Tick
from drone_stack.pipeline.runner import Runner
from drone_stack.pipeline.wired import as_received

Ticks = Generator[Tick, None, None]

TICKS_AHEAD = 3


@dataclass(frozen=True, eq=False)
class Latency(Diagnostic):
    seconds: float  # of processor time, which a busy machine does not stretch


class Replayed(Stage):
    """A flight's stage, timed, and with its calls to the vehicle cut off."""

    def __init__(self, name: str, flight: FlightPlan) -> None:
        self._name, self._stage = name, build_stage(name, flight)
        self.inputs, self.trigger = self._stage.inputs, self._stage.trigger
        said = [topic for topic in self._stage.outputs if topic.kind is not Request]
        self.outputs = tuple(dict.fromkeys([*said, topics.DIAGNOSTICS]))

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        began = time.thread_time()
        messages = list(self._stage.step(now, inbox))
        seconds = time.thread_time() - began
        yield from as_received((sent for sent in messages if sent.topic.kind is not Request), now)
        if messages:  # a stage that the mission does not need yet only idles
            text = f"stepped in {1000 * seconds:.1f} ms"
            yield Message(topics.DIAGNOSTICS, Latency(now, self._name, True, text, seconds))

    def close(self) -> None:
        self._stage.close()


def replay_in_process(plan: ReplayPlan, ticks: Iterable[Tick]) -> Ticks:
    """`ticks` with the stages' answers. Threads overlap their work, but never change its order."""
    with ExitStack() as stack:
        stages = [stack.enter_context(closing(Replayed(n, plan.flight))) for n in plan.stages]
        stream = stack.enter_context(closing(_ahead(iter(ticks))))
        for group in without_feedback(stages):
            stream = stack.enter_context(closing(_ahead(_answered(Runner(group), stream))))
        yield from stream


def without_feedback(stages: Sequence[Stage]) -> Iterator[Sequence[Stage]]:
    """The stages in the smallest groups that hear nothing from a later group."""
    first = 0
    for cut in range(1, len(stages) + 1):
        heard = {topic for stage in stages[:cut] for topic in stage.inputs}
        if not any(topic in heard for stage in stages[cut:] for topic in stage.outputs):
            yield stages[first:cut]
            first = cut


def _answered(runner: Runner, ticks: Iterable[Tick]) -> Iterator[Tick]:
    for tick in ticks:
        for message in (*tick.given, *tick.sent):
            runner.deliver(message)
        tick.sent += runner.tick(tick.now)
        yield tick


def _ahead(ticks: Iterator[Tick]) -> Ticks:
    """The same ticks, made a little in advance by a thread of their own."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, ticks, None) for _ in range(TICKS_AHEAD))
        while (tick := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, ticks, None))
            yield tick
