"""Everything that defines one flight, checked before anything starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.files import check_output, remove, shipped
from drone_stack.core.settings import Section, validated
from drone_stack.navigation.mission.steps import Mission, load_mission
from drone_stack.perception.locator.store import open_flyable_route
from drone_stack.pipeline.settings import Settings, load_settings
from drone_stack.simulation.scenario import Scenario

VEHICLES = ("sim",)
USUAL_MISSIONS = {"mountains": "delivery.yaml", "corridors": "explore.yaml"}
BAG_NAME = "flight"
PLAN_NAME = "plan.json"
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

    @property
    def bag(self) -> Path:
        return self.out / BAG_NAME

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
        (self.out / PLAN_NAME).write_text(self.model_dump_json(indent=1))
        try:
            yield
        except DroneStackError:
            if sum(file.stat().st_size for file in self.bag.glob("*")) < EMPTY_BAG_BYTES:
                remove(self.out)
                if earlier.exists():
                    earlier.rename(self.out)
            raise
        finally:
            remove(earlier)


def check_vehicle(vehicle: str) -> None:
    if vehicle not in VEHICLES:
        raise DroneStackError(unknown_name("vehicle", vehicle, VEHICLES))


def vehicle_settings(scenario: Scenario) -> Path:
    return shipped("config", "sim_hall.yaml" if scenario.world.startswith("hall") else "sim.yaml")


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
    **scenario: Any,
) -> FlightPlan:
    """The user's choices, checked. Nothing is written yet."""
    check_vehicle(vehicle)
    check_output(out, overwrite, marker=PLAN_NAME)
    conditions = validated(Scenario, scenario, "sim")
    settings = load_settings(vehicle_settings(conditions), *([params] if params else []))
    if speed is not None:
        settings = settings.changed({"guidance": {"speed": speed}}, "--speed")
    if settings.guidance.speed > settings.mission.max_speed:
        limit = settings.mission.max_speed
        raise DroneStackError(f"the speed is over this vehicle's mission.max_speed, {limit} m/s")
    usual = USUAL_MISSIONS.get(conditions.world, "route.yaml")
    steps = load_mission(mission or shipped("config", "missions") / usual)
    if "follow_route" in steps.actions:
        route = (route or _demo_route(conditions)).resolve()
        _check_fence(route, settings)
    else:
        route = None
    plan = FlightPlan(
        vehicle=vehicle,
        out=out.resolve(),
        route=route,
        mission=steps,
        settings=settings,
        scenario=conditions,
        view=view,
        shadow=shadow,
    )
    for given in (route, mission, params):
        if given is not None and given.resolve().is_relative_to(plan.out):
            raise DroneStackError(f"{given} lies inside {out}, which this flight would replace")
    return plan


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
