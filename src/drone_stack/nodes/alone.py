"""One node on a user's own topics, set up by ROS parameters."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.files import shipped
from drone_stack.core.settings import Section, setting, validated
from drone_stack.core.signals import caught_signals
from drone_stack.navigation.mission.steps import load_mission
from drone_stack.nodes.free_running import run_free
from drone_stack.nodes.network import confined
from drone_stack.nodes.parameters import nested, show_settings
from drone_stack.nodes.stage_node import ros_node
from drone_stack.pipeline.graph import BUILDERS, build_stage
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.settings import load_settings
from drone_stack.pipeline.turns import CLOCK_OWNER
from drone_stack.simulation.scenario import Scenario
from drone_stack.vehicles.registry import SIM, driver_class


class Files(Section):
    route: Path | None = setting(None, "", "The route's folder, for locator and guidance")
    mission: Path | None = setting(None, "", "The mission's file; else follow the route and land")
    out: Path | None = setting(None, "", "Where the recorder writes its bag, `flight`")
    vehicle: str = setting(SIM, "", "Which vehicle the `vehicle` node drives")
    address: str | None = setting(None, "", "Where that is, as for --address")
    params_file: Path | None = setting(None, "", "Settings, as for --params")
    shadow: bool = setting(False, "", "A person flies, as with --shadow")


def plan_from(name: str, parameters: Mapping[str, Any]) -> FlightPlan:
    """Plain names are `Files`; `sim.KEY` is the scenario; other dotted names are settings."""
    source = f"the parameters of {name}"
    plain = {key: value for key, value in parameters.items() if "." not in key}
    sections = nested({key: value for key, value in parameters.items() if key not in plain})
    files = validated(Files, plain, source)
    if name == "recorder" and files.out is None:
        raise DroneStackError("the recorder needs a folder: add --ros-args -p out:=RUN")
    scenario = validated(Scenario, sections.pop("sim", {}), source)
    # `sim` is also what a user's own vehicle is called here, so sim.yaml must not apply.
    defaults = None if files.vehicle == SIM else driver_class(files.vehicle).defaults
    settings = load_settings(*filter(None, [defaults, files.params_file]))
    return FlightPlan(
        # To any other node it may be real, so the mission waits for mission/start.
        vehicle=files.vehicle if name == CLOCK_OWNER else "unknown",
        address=files.address,
        shadow=files.shadow,
        # To the others, nothing says that a landing_zone node runs.
        cameras=("front", "down") if name == "landing_zone" else ("front",),
        out=files.out or Path(),
        route=files.route,
        mission=load_mission(files.mission or shipped("config", "missions/route.yaml")),
        settings=settings.changed(sections, source),
        scenario=scenario,
    )


def run_alone(name: str, arguments: Sequence[str]) -> None:
    if name not in BUILDERS:
        raise DroneStackError(unknown_name("node", name, BUILDERS))
    if arguments and arguments[0] != "--ros-args":
        raise DroneStackError(f"usage: {name} [--ros-args -p NAME:=VALUE -r TOPIC:=YOURS ...]")
    signals = caught_signals()
    environment = confined(os.environ)
    os.environ.clear()
    os.environ.update(environment)
    with ros_node(name, arguments) as node:
        given: dict[str, Any] = node.get_parameters_by_prefix("")
        own = ("use_sim_time", "start_type_description_service")  # rclpy's
        plan = plan_from(name, {key: given[key].value for key in given if key not in own})
        show_settings(node, plan.settings)
        with closing(build_stage(name, plan)) as stage:
            run_free(node, stage, signals, owns_clock=plan.vehicle == SIM)
