"""Everything that defines one flight, checked before anything starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from drone_stack.core.clock import Clock
from drone_stack.core.errors import DroneStackError, NotFlownError
from drone_stack.core.files import check_output, remove, shipped
from drone_stack.core.settings import Section, validated
from drone_stack.navigation.mission.steps import Mission, load_mission
from drone_stack.perception.locator.store import open_flyable_route
from drone_stack.pipeline.settings import Settings, load_settings
from drone_stack.simulation.scenario import Scenario
from drone_stack.vehicles.registry import SIM, driver_class

USUAL_MISSIONS = {"mountains": "delivery.yaml", "corridors": "explore.yaml"}
BAG_NAME = "flight"
PLAN_NAME = "plan.json"
RUN_VERSION = 1  # stands in its summary
EMPTY_BAG_BYTES = 100_000  # a bag this small holds definitions, but no flight


class FlightPlan(Section):
    vehicle: str
    out: Path
    route: Path | None
    mission: Mission
    settings: Settings
    scenario: Scenario
    view: bool = False
    shadow: bool = False
    address: str | None = None
    cameras: tuple[str, ...] = ("front", "down")
    # `record`: a person flies, and `out` is the bag. `watch`: nothing flies, and zones are shown.
    task: Literal["fly", "record", "watch"] = "fly"
    clock: Clock = pydantic.Field(default_factory=Clock, exclude=True)  # in real time

    @property
    def bag(self) -> Path:
        return self.out if self.task == "record" else self.out / BAG_NAME

    @property
    def live(self) -> bool:
        """Whether it runs in real time, and not on the simulator's."""
        return self.vehicle != SIM or self.task == "record"

    @property
    def by_hand(self) -> bool:
        return self.shadow or self.task != "fly"

    @property
    def can_find_ground(self) -> bool:
        """Whether a mission that is given up may search for a landing zone."""
        room = self.settings.mission.ceiling_m >= self.settings.landing_zone.search_height_m
        return room and "down" in self.cameras

    @property
    def checks_floor(self) -> bool:
        """Whether `land_safely` only looks that the floor is bare, for want of height."""
        return self.settings.floor.check and "down" in self.cameras and not self.can_find_ground

    def save(self) -> None:
        if self.task != "record":
            (self.out / PLAN_NAME).write_text(self.model_dump_json(indent=1))

    @property
    def avoiding(self) -> bool:
        return self.settings.avoidance.enabled and "follow_route" in self.mission.actions

    @contextmanager
    def folder_kept_once_flown(self) -> Iterator[None]:
        """Create the RUN folder. If the stages cannot start, what was there before comes back."""
        earlier = self.out.with_name(f".{self.out.name}.replaced")
        if self.out.exists():
            remove(earlier)
            self.out.rename(earlier)
        self.out.mkdir(parents=True)
        self.save()
        try:
            yield
        except BaseException as error:
            recorded = sum(file.stat().st_size for file in self.bag.glob("*"))
            if recorded < EMPTY_BAG_BYTES or isinstance(error, NotFlownError):
                remove(self.out)
                if earlier.exists():
                    earlier.rename(self.out)
            raise
        finally:
            remove(earlier)


def vehicle_settings(scenario: Scenario) -> Path:
    return shipped("config", "sim_hall.yaml" if scenario.world.startswith("hall") else "sim.yaml")


def settings_for(vehicle: str, scenario: Scenario, params: Path | None) -> Settings:
    """The defaults, changed by the vehicle's file and then by the user's."""
    defaults = vehicle_settings(scenario) if vehicle == SIM else driver_class(vehicle).defaults
    return load_settings(*filter(None, (defaults, params)))


def _conditions(
    vehicle: str,
    params: Path | None,
    address: str | None,
    gamepad: Path | None,
    options: dict[str, Any],
) -> tuple[Scenario, Settings]:
    """The simulator's options go to a driver that has settings of their names."""
    scenario = validated(Scenario, options, SIM)
    settings = settings_for(vehicle, scenario, params)
    if gamepad:
        settings = settings.changed({"teleop": {"gamepad": gamepad}}, "--gamepad")
    if vehicle == SIM:
        if address is not None:
            raise DroneStackError("sim takes no --address")
        return scenario, settings
    known = type(section).model_fields if (section := settings.of_driver(vehicle)) else {}
    for name, value in options.items():
        if name not in known:
            raise DroneStackError(f"{vehicle} has no {name}: that is an option of sim")
        settings = settings.changed({vehicle: {name: value}}, f"--{name}")
    return Scenario(), settings


def plan_recording(
    vehicle: str,
    out: Path,
    params: Path | None = None,
    address: str | None = None,
    gamepad: Path | None = None,
    view: bool = False,
    **options: Any,
) -> FlightPlan:
    """A flight by hand. `options` are those of `Scenario`."""
    scenario, settings = _conditions(vehicle, params, address, gamepad, options)
    return FlightPlan(
        vehicle=vehicle,
        out=out.resolve(),
        route=None,
        mission=Mission.of("take_off", "land_here"),
        settings=settings,
        scenario=scenario,
        view=view,
        address=address,
        task="record",
        clock=Clock.from_zero() if vehicle == SIM else Clock(),
    )


def make_plan(
    vehicle: str,
    out: Path,
    route: Path | None = None,
    mission: Path | None = None,
    params: Path | None = None,
    speed: float | None = None,
    overwrite: bool = False,
    view: bool = False,
    shadow: bool = False,
    address: str | None = None,
    gamepad: Path | None = None,
    **options: Any,
) -> FlightPlan:
    """The user's choices, checked. Nothing is written yet. `options` are those of `Scenario`."""
    conditions, settings = _conditions(vehicle, params, address, gamepad, options)
    check_output(out, overwrite, PLAN_NAME, (route, mission, params))
    if speed is not None:
        settings = settings.changed({"guidance": {"speed": speed}}, "--speed")
    if settings.guidance.speed > settings.mission.max_speed:
        limit = settings.mission.max_speed
        raise DroneStackError(f"the speed is over this vehicle's mission.max_speed, {limit} m/s")
    if vehicle == SIM:
        usual = USUAL_MISSIONS.get(conditions.world, "route.yaml")
    else:
        usual = "delivery.yaml" if route else "land.yaml"
    steps = load_mission(mission or shipped("config", "missions") / usual)
    if "follow_route" in steps.actions:
        if route is None and vehicle != SIM:
            raise DroneStackError("this mission follows a route: give it as --route")
        route = (route or _demo_route(conditions)).resolve()
        _check_fence(route, settings)
    else:
        route = None
    return FlightPlan(
        vehicle=vehicle,
        out=out.resolve(),
        route=route,
        mission=steps,
        settings=settings,
        scenario=conditions,
        view=view,
        shadow=shadow,
        address=address,
        cameras=("front", "down") if conditions.world == "mountains" else ("front",),
    )


def _check_fence(folder: Path, settings: Settings) -> None:
    places = open_flyable_route(folder).places["position"]
    reach_m, fence_m = np.hypot(*(places - places[0]).T[:2]).max(), settings.mission.geofence_m
    if reach_m > fence_m:
        raise DroneStackError(
            f"{folder} reaches {reach_m:.0f} m out: beyond mission.geofence_m, {fence_m:g} m"
        )


def _demo_route(scenario: Scenario) -> Path:
    demo = Scenario()
    if (scenario.world, scenario.seed, scenario.length) != (demo.world, demo.seed, demo.length):
        raise DroneStackError(
            "the shipped route is for the default world: record and teach this one, "
            "then give it as --route"
        )
    return shipped("models", "demo_route")
