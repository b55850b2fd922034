"""A whole simulated flight over ROS."""

from contextlib import closing

import rclpy  # noqa: F401 - for the nodes: if it is missing, say so once and before they start

from drone_stack.core.signals import Stop
from drone_stack.core.stage import Stage
from drone_stack.nodes.conductor import Conductor
from drone_stack.pipeline.flight import Watch, flight_messages, watched_topics
from drone_stack.pipeline.graph import heirs, makers, stage_names
from drone_stack.pipeline.plan import FlightPlan


def fly_over_ros(plan: FlightPlan, watch: Watch, stop: Stop, controls: Stage | None = None) -> None:
    """`fly_in_process`, with a process for each stage. Signalling any of them sets `stop`."""
    stages = makers(plan, stage_names(plan))
    watched = watched_topics(plan)
    with closing(Conductor(stages, plan.settings, watched, heirs=heirs(plan))) as graph:
        for now, message in flight_messages(graph, stop, controls):
            watch(now, message)
            if graph.signalled:
                stop.set()
