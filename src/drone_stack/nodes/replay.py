"""A replay through the live nodes, on the recording's clock."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import rclpy  # noqa: F401 - for the nodes: if it is missing, say so once and before they start

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.nodes.conductor import Conductor
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.pipeline.replay.player import SENSED, Tick
from drone_stack.pipeline.replay.stages import Replayed, Ticks
from drone_stack.pipeline.turns import CLOCK_OWNER

NAMESPACE = "replay"


class Loudspeaker(Stage):
    """Takes the vehicle's place: it publishes what it is handed, and listens to nothing."""

    def __init__(self, outputs: tuple[Topic[Any], ...]) -> None:
        self.outputs = outputs

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        return (Message(topic, datum) for topic in self.outputs for datum in inbox.new(topic))


def replay_over_ros(plan: ReplayPlan, ticks: Iterable[Tick]) -> Ticks:
    """`replay_in_process`, with a process for each stage."""
    # Whatever the shell says, no vehicle's cmd_vel is in this namespace or on another machine.
    os.environ.update(ROS_NAMESPACE=NAMESPACE, DRONE_STACK_NETWORK="loopback")
    played = tuple(topic for topic in plan.played if topic in (*SENSED, topics.MISSION_STATE))
    stages: dict[str, Any] = {CLOCK_OWNER: partial(Loudspeaker, played)}
    stages |= {name: partial(Replayed, name, plan.flight) for name in plan.stages}
    answers = set(topics.BY_NAME.values()) - {*played, topics.DENOISED}
    with closing(Conductor(stages, plan.flight.settings, answers)) as graph:
        for tick in ticks:
            for message in tick.given:
                if message.topic.kind is Request:
                    graph.deliver(message)
                else:
                    graph.nodes[CLOCK_OWNER].next_turn.delivered.append(message)
            tick.sent = graph.tick(tick.now)
            for node in graph.nodes.values():
                if node.skipped:  # a flight would go on, but these results would mislead
                    raise DroneStackError(node.trouble())
            if graph.signalled:
                raise KeyboardInterrupt
            yield tick
