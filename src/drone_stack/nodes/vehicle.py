"""A real vehicle's process as a ROS node."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection

from drone_stack.core.clock import Clock
from drone_stack.core.stage import Message
from drone_stack.core.topics import FRONT_IMAGE
from drone_stack.nodes.parameters import show_settings
from drone_stack.nodes.stage_node import StageNode, load_message_types, ros_node
from drone_stack.pipeline.live.cockpit import Ports, live
from drone_stack.pipeline.live.supervisor import supervise
from drone_stack.pipeline.turns import Build
from drone_stack.vehicles.stage import VehicleStage

PIPE_POLL_S = 0.02  # the executor cannot wait on a pipe


class VehicleNode(StageNode):
    def wait(self, pipe: Connection | None, clock: Clock) -> None:
        self.receive(PIPE_POLL_S)
        self.take_in(clock())

    def send(self, messages: list[Message]) -> None:
        """The front frame first, as it has furthest to go. The rest by topic, to be batched."""
        super().send(sorted(messages, key=lambda m: (m.topic is not FRONT_IMAGE, m.topic.name)))


@contextmanager
def _node(arguments: list[str], build: Build, stage: VehicleStage) -> Iterator[Ports]:
    with ros_node("vehicle", arguments) as node:
        show_settings(node, build.settings)
        yield VehicleNode(node, stage)


if __name__ == "__main__":
    load_message_types()
    supervise(sys.argv[1], partial(live, partial(_node, sys.argv[2:])))
