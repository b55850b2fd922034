"""A whole flight in one process."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Protocol

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.signals import Stop
from drone_stack.core.stage import Inbox, Message, Stage, tick_time
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.machine import FINAL_STATES
from drone_stack.pipeline.graph import build_stage, stage_names
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.runner import Runner
from drone_stack.pipeline.turns import GIVEN_UP_TICKS
from drone_stack.pipeline.wired import Wired

Watch = Callable[[float, Message], None]

WATCHED = (topics.MISSION_STATE, topics.VEHICLE_STATUS, topics.PROGRESS, topics.POSE, topics.PATH)


class Graph(Protocol):
    """Stages in lockstep: in this process, or a process each."""

    def deliver(self, message: Message) -> None: ...

    def tick(self, now: float) -> list[Message]: ...


def watched_topics(plan: FlightPlan) -> tuple[Topic[Any], ...]:
    return (*WATCHED, topics.FRONT_IMAGE) if plan.view else WATCHED


class Ending:
    """Tells from each tick's messages whether the flight is over."""

    def __init__(self) -> None:
        self._silent_ticks, self._interrupted = 0, False

    def reached(self, messages: list[Message]) -> bool:
        sent = dict(messages)
        mission, vehicle = sent.get(topics.MISSION_STATE), sent.get(topics.VEHICLE_STATUS)
        self._silent_ticks = 0 if mission else self._silent_ticks + 1
        # A mission that has died is not flown again: its heir, or the watchdog, only lands.
        self._interrupted |= self._silent_ticks >= GIVEN_UP_TICKS
        grounded = vehicle is not None and vehicle.state in ("landed", "crashed")
        idle = mission is None or mission.state == "waiting"
        abandoned = grounded and self._interrupted and idle
        return abandoned or (mission is not None and mission.state in FINAL_STATES)


def flight_messages(
    graph: Graph, stop: Stop | None = None, controls: Stage | None = None
) -> Iterator[tuple[float, Message]]:
    """All that is sent, with its time, until the mission ends. `stop` asks it to land."""
    ending = Ending()
    for now in map(tick_time, itertools.count()):
        if stop and stop.request:
            graph.deliver(Message(stop.request, Request(now)))
        for message in controls.step(now, Inbox()) if controls else ():
            graph.deliver(message)
        messages = graph.tick(now)
        yield from ((now, message) for message in messages)
        if ending.reached(messages):
            return


def fly_in_process(
    plan: FlightPlan, watch: Watch, stop: Stop, controls: Stage | None = None
) -> None:
    with ExitStack() as open_stages:
        stages = []
        for name in stage_names(plan):
            stages.append(Wired(build_stage(name, plan)))
            open_stages.callback(stages[-1].close)
        watched = watched_topics(plan)
        for now, message in flight_messages(Runner(stages), stop, controls):
            if message.topic in watched:
                watch(now, message)
