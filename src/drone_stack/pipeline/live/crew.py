"""The stages beside the vehicle: here in the command's own process."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Protocol

from drone_stack.core import topics
from drone_stack.core.stage import TICK_S, Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.pipeline.graph import build_stage, stage_names
from drone_stack.pipeline.live.threaded import Threaded
from drone_stack.pipeline.live.vehicle_process import VehicleProcess
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.runner import Runner
from drone_stack.pipeline.turns import CLOCK_OWNER, Done
from drone_stack.pipeline.wired import Wired, as_received


class Crew(Protocol):
    vehicle: VehicleProcess
    signalled: bool  # one of its processes was asked to stop

    def through_pipe(self, watched: Iterable[Topic[Any]]) -> frozenset[Topic[Any]]:
        """What the vehicle's process must hand to the command."""

    def start(self, plan: FlightPlan, watched: Iterable[Topic[Any]]) -> None: ...

    def deliver(self, message: Message) -> None: ...

    def tick(self, now: float, sensed: Done | None) -> list[Message]:
        """At least what was sent on the watched topics."""

    def close(self) -> None: ...


def crew_names(plan: FlightPlan) -> list[str]:
    return [name for name in stage_names(plan) if name != CLOCK_OWNER]


class _Relay(Stage):
    """Hands commands to the vehicle before the recorder takes its time."""

    def __init__(self, vehicle: VehicleProcess) -> None:
        self._vehicle, self.inputs = vehicle, vehicle.inputs

    def step(self, now: float, inbox: Inbox) -> Iterable[Message]:
        for topic in self.inputs:
            for datum in inbox.new(topic):
                if topic is not topics.TELEOP_COMMAND:  # which went straight there
                    self._vehicle.deliver(Message(topic, datum))
        return ()


class InProcess:
    def __init__(self) -> None:
        self.vehicle = VehicleProcess(["drone_stack.pipeline.live.cockpit"])
        self.signalled = False
        self._runner, self._open = Runner([]), ExitStack()
        self._ticked_at = 0.0

    def through_pipe(self, watched: Iterable[Topic[Any]]) -> frozenset[Topic[Any]]:
        return frozenset(topics.BY_NAME.values())

    def start(self, plan: FlightPlan, watched: Iterable[Topic[Any]]) -> None:
        stages = []
        for name in crew_names(plan):
            stage = Wired(build_stage(name, plan))
            stages.append(stage if name == "mission" else Threaded(name, stage, self._patience_s))
            self._open.callback(stages[-1].close)
        self._runner = Runner([*stages[:-1], _Relay(self.vehicle), stages[-1]])

    def deliver(self, message: Message) -> None:
        self._runner.deliver(message)

    def tick(self, now: float, sensed: Done | None) -> list[Message]:
        self._ticked_at = time.monotonic()
        messages = list(as_received(sensed.watched, sensed.now)) if sensed else []
        self.signalled |= bool(sensed and sensed.signalled)
        for message in messages:
            self.deliver(message)
        return messages + self._runner.tick(now)

    def close(self) -> None:
        with self._open:
            self.vehicle.close()

    def _patience_s(self) -> float:
        return max(self._ticked_at + TICK_S - time.monotonic(), 0.0)
