"""The stages of a flight in real time, as ROS nodes."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import rclpy  # noqa: F401 - for the nodes: if it is missing, say so once and before they start

from drone_stack.core.stage import TICK_S, Message
from drone_stack.core.topics import Topic
from drone_stack.nodes.conductor import Conductor
from drone_stack.nodes.network import flight_network
from drone_stack.pipeline.graph import heirs, makers
from drone_stack.pipeline.live.crew import crew_names
from drone_stack.pipeline.live.vehicle_process import VehicleProcess
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.turns import Done


class OverRos:
    """A `Crew`. A node that takes longer than a tick is not waited for, and joins in later."""

    conductor: Conductor

    def __init__(self) -> None:
        self.signalled = False
        self._open = ExitStack()
        self._network = network = self._open.enter_context(flight_network(own_clock=False))
        command = ["drone_stack.nodes.vehicle", *network.arguments]
        self.vehicle = VehicleProcess(command, network.environment)

    def through_pipe(self, watched: Iterable[Topic[Any]]) -> frozenset[Topic[Any]]:
        return frozenset(watched)

    def start(self, plan: FlightPlan, watched: Iterable[Topic[Any]]) -> None:
        stages = makers(plan, crew_names(plan))
        self.conductor = Conductor(
            stages, plan.settings, watched, TICK_S, self._network, heirs(plan)
        )
        self._open.callback(self.conductor.close)

    def deliver(self, message: Message) -> None:
        self.conductor.deliver(message)

    def tick(self, now: float, sensed: Done | None) -> list[Message]:
        messages = (self.conductor.accept(sensed) if sensed else []) + self.conductor.tick(now)
        self.signalled = self.conductor.signalled
        return messages

    def close(self) -> None:
        with self._open:
            self.vehicle.close()
