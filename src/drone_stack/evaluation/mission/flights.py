"""One flight of the mission benchmark, and what is measured of it."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Request
from drone_stack.core.geometry import Array
from drone_stack.core.stage import TICK_S, Message
from drone_stack.evaluation.flight_log import LOGGED, FlightLog
from drone_stack.evaluation.landing.landings import SHOULDERS_M
from drone_stack.evaluation.mission.faults import Fault, FaultyVehicle, SensorFaults
from drone_stack.evaluation.route.metrics import distances_to
from drone_stack.navigation.mission.machine import SEEKING_GROUND
from drone_stack.pipeline.flight import Graph, flight_messages
from drone_stack.pipeline.graph import build_stage, stage_names
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.runner import Runner
from drone_stack.simulation.drone import Drone
from drone_stack.simulation.scene import World
from drone_stack.simulation.simulator import Simulator
from drone_stack.vehicles.sim import SimVehicle
from drone_stack.vehicles.stage import VehicleStage

SCORED = (*LOGGED, topics.PROGRESS)
TIME_LIMIT_S = 400.0
MOVING = 2.0  # m/s: from a slower flight, the start of braking cannot be told
NEARLY_EMPTY = 0.102  # of the battery: far under the reserve, and two minutes from flat
# What a person does, so long into `following`, to bring about a state that no step has.
LEADS_TO = {
    "holding": (4.0, Message(topics.HOLD, Request(0.0))),
    "clearing": (4.0, Message(topics.LAND, Request(0.0))),
    "diverting": (4.0, Message(topics.LAND, Request(0.0))),
    "piloted": (0.5, Message(topics.TELEOP_COMMAND, Command(0.0, np.array([0, 0, 0.3])))),
}


@dataclass
class Injector:
    """A graph, in which `switch(True)` is called when the fault begins, and False when it ends."""

    graph: Graph
    fault: Fault | None
    switch: Callable[[bool], None]
    began: float | None = None
    _since: dict[str, float] = field(default_factory=dict)  # when each state was first seen
    _active: bool = False

    def deliver(self, message: Message) -> None:
        self.graph.deliver(message)

    def tick(self, now: float) -> list[Message]:
        if self.fault:
            self._inject(now, self.fault)
        messages = self.graph.tick(now)
        if mission := dict(messages).get(topics.MISSION_STATE):
            self._since.setdefault(mission.state, now)
        return messages

    def _inject(self, now: float, fault: Fault) -> None:
        if fault.state in LEADS_TO and fault.state not in self._since:
            after_s, message = LEADS_TO[fault.state]
            if now >= self._since.get("following", math.inf) + after_s:
                self.deliver(message)
        into_s = now - self._since.get(fault.state, math.inf) - fault.after_s
        if (0 <= into_s < fault.lasts_s) != self._active:
            self._active, self.began = not self._active, self.began or now
            self.switch(self._active)
        if self._active and fault.kind in ("Ctrl-C", "SIGTERM"):
            self._pass_on_signal(now)

    def _pass_on_signal(self, now: float) -> None:
        """As `fly` does: at once for its own, and for a node's when that has reported it."""
        if getattr(self.graph, "signalled", True):
            self.deliver(Message(topics.LAND, Request(now)))

    def messages(self) -> Iterator[tuple[float, Message]]:
        for now, message in flight_messages(self):
            if now > TIME_LIMIT_S:
                return
            yield now, message


class _Sensors(SimVehicle):
    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self.kind: str | None = None
        self._spoil = SensorFaults(simulator.scenario.flight_rng("faults"))

    def sense(self, now: float) -> list[Message]:
        return self._spoil(self.kind, now, super().sense(now))


def fly_unrecorded(plan: FlightPlan, fault: Fault | None) -> tuple[FlightLog, dict[str, Any]]:
    simulator = Simulator(plan.scenario)
    sensors = _Sensors(simulator)
    vehicle = FaultyVehicle(VehicleStage(sensors, plan.settings.vehicle))
    others = [n for n in stage_names(plan) if n not in ("vehicle", "recorder")]

    def switch(on: bool) -> None:
        sensors.kind = vehicle.kind = fault.kind if fault and on else None
        if sensors.kind == "battery runs down":
            simulator.drone.charge = NEARLY_EMPTY

    def sparing(messages: Iterator[tuple[float, Message]]) -> Iterator[tuple[float, Message]]:
        """Most of the cost is drawing, so a camera that no stage can need is switched off."""
        progress, delivering = 0.0, "land_safely" in plan.mission.actions
        for now, (topic, datum) in messages:
            if topic is topics.PROGRESS:
                progress = max(progress, datum.value)
            elif topic is topics.MISSION_STATE:
                front = datum.state not in (*SEEKING_GROUND, "landing")
                arriving = progress > 0.95 and datum.state != "landing"
                down = datum.state in ("waiting", "diverting") or (arriving and delivering)
                sensors.cameras = ("front",) * front + ("down",) * down
            yield now, Message(topic, datum)

    with closing(Runner([vehicle, *(build_stage(name, plan) for name in others)])) as runner:
        injector = Injector(runner, fault, switch)
        log = FlightLog.of(sparing(injector.messages()))
    log.vehicle_status = simulator.drone.mode  # which a dropped link does not report
    return log, measures(log, simulator.world, injector)


def measures(log: FlightLog, world: World, injector: Injector) -> dict[str, Any]:
    assert world.course is not None
    spot, ended = log.truth[-1, 1:], log.duration_s
    searching = next((e["time_s"] for e in log.events if e["state"] in SEEKING_GROUND), ended)
    level = np.array([1, 1, 0])
    on_route = log.truth[log.truth[:, 0] <= searching, 1:] * level
    people = [math.dist(mover.place(ended)[0][:2], spot[:2]) for mover in world.movers]
    fault, began = injector.fault, injector.began
    return {
        "outcome": log.outcome,
        "detail": log.events[-1]["detail"],
        "duration_s": ended,
        "contacts": [label for _, label in log.contacts],
        "landed_on": surface_under(spot, world) if log.vehicle_status == "landed" else None,
        "person_m": min(people, default=1e3) - SHOULDERS_M,
        "strayed_m": float(distances_to(world.course.points * level, on_route).max()),
        "ended_m": float(distances_to(world.course.points * level, spot[None] * level)[0]),
        "injected": began is not None,
        "reaction_s": reaction_s(log.truth, began) if fault and fault.must_stop and began else None,
        "events": log.events,
    }


def surface_under(spot: Array, world: World) -> str:
    """With the walkers out of the way: they have moved on, and are scored by their distance."""
    drone = Drone(world)
    drone.data.mocap_pos[:, 2] = spot[2] + 100
    return drone.surface_under(spot)


def reaction_s(track: Array, began: float) -> float | None:
    """From `began` until the true speed starts the fall that halves it. Rows are time, x, y, z."""
    after = track[track[:, 0] >= began - 1.5 * TICK_S]
    times, speeds = after[1:, 0], np.hypot(*np.diff(after[:, 1:3], axis=0).T) / TICK_S
    if len(speeds) < 2 or speeds[0] < MOVING:
        return None
    index = int(np.argmax(speeds < speeds[0] / 2)) or len(speeds) - 1
    while index > 0 and speeds[index - 1] > speeds[index] + 0.05:
        index -= 1
    return max(round(float(times[index] - began), 2), 0.0)
