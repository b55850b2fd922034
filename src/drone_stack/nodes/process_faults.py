"""Faults done to the processes of a flight over ROS, for the mission benchmark."""

import resource
import signal
from contextlib import closing
from typing import Any

import rclpy  # noqa: F401 - for the nodes: if it is missing, say so before any flight

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import remove
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.mission.faults import Fault
from drone_stack.evaluation.mission.flights import SCORED, Injector, measures
from drone_stack.nodes.conductor import Conductor
from drone_stack.pipeline.graph import heirs, makers, stage_names
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.worlds import build_world

SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP, "SIGTERM": signal.SIGTERM}
LOST_AT_MOST_S = 2.0  # of the bag, before the fault


def fly_with_fault(plan: FlightPlan, fault: Fault) -> dict[str, Any]:
    stages = makers(plan, stage_names(plan))
    remove(plan.out)
    with closing(Conductor(stages, plan.settings, SCORED, heirs=heirs(plan))) as graph:
        process = graph.nodes[fault.node].process

        def switch(on: bool) -> None:
            if fault.kind == "disk full":  # from now on, its writes fail
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
            else:
                process.send_signal(SIGNALS[fault.kind] if on else signal.SIGCONT)

        injector = Injector(graph, fault, switch)
        log = FlightLog.of(injector.messages())
    result = measures(log, build_world(plan.scenario), injector)
    result["bag_opens"] = _recorded_until(plan) >= (injector.began or 0.0) - LOST_AT_MOST_S
    remove(plan.out)
    return result


def _recorded_until(plan: FlightPlan) -> float:
    try:
        return max(now for now, _ in open_recording(plan.bag).messages([topics.ODOMETRY]))
    except (DroneStackError, ValueError):
        return -float("inf")
