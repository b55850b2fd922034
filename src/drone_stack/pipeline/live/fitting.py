"""A plan fitted to the sensors that its vehicle turns out to have."""

import logging
from collections.abc import Collection
from typing import Any

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.navigation.mission.steps import Mission, Step
from drone_stack.pipeline.plan import FlightPlan

log = logging.getLogger(__name__)


def fitted(plan: FlightPlan, sensors: Collection[topics.Topic[Any]]) -> FlightPlan:
    cameras = tuple(name for name, (image, _) in topics.CAMERAS.items() if image in sensors)
    plan = plan.model_copy(update={"cameras": cameras})
    if plan.task == "record":
        return plan
    actions, vehicle = plan.mission.actions, f"this {plan.vehicle}"
    if topics.ODOMETRY not in sensors:
        if "take_off" in actions:
            raise DroneStackError(f"{vehicle} cannot fly without an autopilot: give its --address")
        if "down" not in cameras:
            raise DroneStackError(f"{vehicle} has neither an autopilot nor a down camera")
        log.warning("there is no autopilot: landing zones are only shown. Ctrl-C ends")
        return plan.model_copy(update={"task": "watch"})
    for action in ("follow_route", "explore"):
        if action in actions and "front" not in cameras:
            raise DroneStackError(f"{vehicle} has no front camera, which {action} needs")
    if "land_safely" in actions and not (plan.can_find_ground or plan.checks_floor):
        lack = "has no down camera"
        if "down" in cameras:
            lack = "has a mission.ceiling_m under landing_zone.search_height_m"
        if "follow_route" not in actions:
            raise DroneStackError(
                f"{vehicle} {lack}, so it cannot search for a landing zone: "
                "give a --route, or a --mission that ends with land_here"
            )
        log.warning("%s %s: it will land where the route ends", vehicle, lack)
        steps = (*plan.mission.steps[:-1], Step.model_validate("land_here"))
        return plan.model_copy(update={"mission": Mission(steps=steps)})
    if "take_off" not in actions:
        log.warning("this mission does not take off: it starts when a pilot hands over in the air")
    return plan
