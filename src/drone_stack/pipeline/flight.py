"""A whole flight in one process."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Protocol

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.stage import Message, tick_time
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.machine import FINAL_STATES
from drone_stack.pipeline.graph import build_stage, stage_names
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.runner import Runner

Watch = Callable[[float, Message], None]

WATCHED = (topics.MISSION_STATE, topics.VEHICLE_STATUS, topics.PROGRESS, topics.POSE, topics.PATH)
MISSION_SILENCE_S = 3.0


class Graph(Protocol):
    """Stages in lockstep: in this process, or a process each."""

    def deliver(self, message: Message) -> None: ...

    def tick(self, now: float) -> list[Message]: ...


def watched_topics(plan: FlightPlan) -> tuple[Topic[Any], ...]:
    return (*WATCHED, topics.FRONT_IMAGE) if plan.view else WATCHED


def flight_messages(
    graph: Graph, stop: threading.Event | None = None
) -> Iterator[tuple[float, Message]]:
    """All that is sent, with its time, until the mission ends. `stop` asks it to land."""
    mission_heard = 0.0
    for now in map(tick_time, itertools.count()):
        if stop is not None and stop.is_set():
            graph.deliver(Message(topics.LAND, Request(now)))
        messages = graph.tick(now)
        yield from ((now, message) for message in messages)
        sent = dict(messages)
        mission, vehicle = sent.get(topics.MISSION_STATE), sent.get(topics.VEHICLE_STATUS)
        if mission is not None:
            mission_heard = now
        # With the mission dead, the vehicle's own watchdog brings it down.
        grounded = vehicle is not None and vehicle.state in ("landed", "crashed")
        abandoned = grounded and now - mission_heard > MISSION_SILENCE_S
        if abandoned or (mission is not None and mission.state in FINAL_STATES):
            return


def fly_in_process(plan: FlightPlan, watch: Watch, stop: threading.Event) -> None:
    with ExitStack() as open_stages:
        stages = []
        for name in stage_names(plan):
            stages.append(build_stage(name, plan))
            open_stages.callback(stages[-1].close)
        watched = watched_topics(plan)
        for now, message in flight_messages(Runner(stages), stop):
            if message.topic in watched:
                watch(now, message)
