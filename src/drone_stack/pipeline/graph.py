"""Which stages a flight has, in which order, and how each is made."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Stage
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.vehicles.contract import Link, Vehicle
from drone_stack.vehicles.registry import SIM, driver_class

# Stages that only some steps need. The order is that of the data's flow.
STAGES_OF_STEP = {
    "follow_route": ("denoiser", "locator", "guidance"),
    "explore": ("denoiser", "steering"),
    "land_safely": ("landing_zone",),
}
ORDER = (
    "vehicle",
    "denoiser",
    "locator",
    "steering",
    "guidance",
    "avoidance",
    "landing_zone",
    "mission",
    "recorder",
)
ALWAYS = ("vehicle", "mission", "recorder")
# The denoised frame is left out of the bag: it follows from the raw one.
RECORDED = tuple(
    topic
    for topic in topics.BY_NAME.values()
    if topic.kind is not Request and topic is not topics.DENOISED
)


def stage_names(plan: FlightPlan) -> list[str]:
    if plan.task != "fly":
        return ["vehicle", *["landing_zone"] * (plan.task == "watch"), "recorder"]
    needed = {name for step in plan.mission.actions for name in STAGES_OF_STEP.get(step, ())}
    if plan.avoiding:
        needed.add("avoidance")
    if plan.can_find_ground:
        needed.add("landing_zone")
    return [name for name in ORDER if name in needed or name in ALWAYS]


def build_stage(name: str, plan: FlightPlan, **options: bool) -> Stage:
    """Each stage's imports are made here, so that a node loads only its own."""
    cv2.setNumThreads(1)  # on frames this small a pool costs more than it saves, and pools fight
    return BUILDERS[name](plan, **options)


def makers(plan: FlightPlan, names: Iterable[str]) -> dict[str, Callable[[], Stage]]:
    """Each is called in its node's own process."""
    return {name: partial(build_stage, name, plan) for name in names}


def heirs(plan: FlightPlan) -> dict[str, Callable[[], Stage]]:
    """What takes a dead node's place: the stages that bring a drone down on safe ground."""
    only_lands = partial(build_stage, "mission", plan, may_start=False)
    return makers(plan, ("avoidance", "landing_zone")) | {"mission": only_lands}


def link_of(plan: FlightPlan) -> Link:
    settings = plan.settings
    own = settings.of_driver(plan.vehicle)
    return Link(plan.address, own, settings.vehicle, plan.clock, autonomous=not plan.by_hand)


def _route_folder(plan: FlightPlan) -> Path:
    if plan.route is None:
        raise DroneStackError("this stage needs a route")
    return plan.route


def _vehicle(plan: FlightPlan) -> Stage:
    from drone_stack.vehicles.stage import VehicleStage

    vehicle = _simulated(plan) if plan.vehicle == SIM else driver_class(plan.vehicle)(link_of(plan))
    return VehicleStage(vehicle, plan.settings.vehicle, plan.by_hand)


def _simulated(plan: FlightPlan) -> Vehicle:
    from drone_stack.simulation.simulator import Simulator
    from drone_stack.vehicles.sim import PilotedSimVehicle, SimVehicle

    return (PilotedSimVehicle if plan.shadow else SimVehicle)(Simulator(plan.scenario))


def _camera(plan: FlightPlan) -> Stage:
    from drone_stack.vehicles.pi.stages import CameraStage

    return CameraStage(link_of(plan.model_copy(update={"vehicle": "pi"})))


def _imu(plan: FlightPlan) -> Stage:
    from drone_stack.vehicles.pi.stages import ImuStage

    return ImuStage(link_of(plan.model_copy(update={"vehicle": "pi"})))


def _teleop(plan: FlightPlan) -> Stage:
    from drone_stack.vehicles.teleop.controls import Controls

    return Controls(plan.settings.teleop, plan.by_hand)


def _denoiser(plan: FlightPlan) -> Stage:
    from drone_stack.perception.denoiser import Denoiser

    return Denoiser(plan.settings.denoiser)


def _locator(plan: FlightPlan) -> Stage:
    from drone_stack.perception.locator.locator import Locator
    from drone_stack.perception.locator.stage import LocatorStage

    return LocatorStage(Locator.open(_route_folder(plan), plan.settings.locator))


def _guidance(plan: FlightPlan) -> Stage:
    from drone_stack.navigation.guidance.stage import Guidance
    from drone_stack.perception.locator.store import open_flyable_route

    return Guidance(open_flyable_route(_route_folder(plan)), plan.settings.guidance)


def _avoidance(plan: FlightPlan) -> Stage:
    from drone_stack.navigation.avoidance.stage import Avoidance
    from drone_stack.perception.locator.store import open_flyable_route

    own, cruise = plan.settings.avoidance, plan.settings.guidance.speed
    no_faster = own.model_copy(update={"speed": min(own.speed, cruise)})
    return Avoidance(open_flyable_route(_route_folder(plan)), no_faster)


def _steering(plan: FlightPlan) -> Stage:
    from drone_stack.navigation.steering.stage import SteeringStage

    return SteeringStage(plan.settings.steering)


def _landing_zone(plan: FlightPlan) -> Stage:
    from drone_stack.navigation.floor.stage import FloorCheck
    from drone_stack.navigation.landing.stage import LandingZone

    if plan.checks_floor:
        return FloorCheck(plan.settings.floor)
    return LandingZone(plan.settings.landing_zone)


def _mission(plan: FlightPlan, may_start: bool = True) -> Stage:
    from drone_stack.navigation.mission.stage import MissionStage
    from drone_stack.perception.locator.store import open_route

    return MissionStage(
        plan.mission,
        plan.settings.mission,
        start_at_once=may_start and (plan.vehicle == SIM or plan.shadow),
        can_find_ground=plan.can_find_ground,
        avoiding=plan.avoiding,
        shadow=plan.shadow,
        taught_with=open_route(plan.route).camera if plan.route else None,
    )


def _recorder(plan: FlightPlan) -> Stage:
    from drone_stack.recordings.recorder import Recorder

    return Recorder(plan.bag, RECORDED, exact=plan.settings.recorder.exact)


BUILDERS: dict[str, Callable[..., Stage]] = {
    "vehicle": _vehicle,
    "denoiser": _denoiser,
    "locator": _locator,
    "guidance": _guidance,
    "avoidance": _avoidance,
    "steering": _steering,
    "landing_zone": _landing_zone,
    "mission": _mission,
    "recorder": _recorder,
    "teleop": _teleop,
    "camera": _camera,
    "imu": _imu,
}
