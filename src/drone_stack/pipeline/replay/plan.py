"""Which stages a recording allows, and with which route and settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.files import shipped
from drone_stack.core.settings import MAX_YAML_BYTES, validated
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.steps import load_mission
from drone_stack.perception.locator.store import is_route, open_route
from drone_stack.perception.model_file import read_card
from drone_stack.pipeline.graph import ORDER, stage_names
from drone_stack.pipeline.plan import BAG_NAME, PLAN_NAME, RUN_VERSION, FlightPlan
from drone_stack.pipeline.replay.player import FOR_SCORING, SENSED
from drone_stack.pipeline.settings import Settings, read_settings
from drone_stack.recordings.recording import Recording
from drone_stack.simulation.scenario import Scenario

# The only stages that a replay builds, each with the one that feeds it.
FED_BY = {
    "denoiser": None,
    "locator": "denoiser",
    "steering": "denoiser",
    "guidance": "locator",
    "avoidance": "guidance",
    "landing_zone": None,
    "mission": None,
}
STAGES = [name for name in ORDER if name in FED_BY]
SECTION_OF_TASK = {"steering": "steering", "landing": "landing_zone"}


@dataclass(frozen=True)
class ReplayPlan:
    recording: Recording
    flight: FlightPlan  # what the stages are built from
    stages: list[str]
    skipped: dict[str, str]  # each with its reason
    played: list[Topic[Any]]

    @property
    def camera(self) -> Topic[Any]:
        """The one whose frames are counted and listed."""
        has_front = topics.FRONT_IMAGE in self.recording.topics
        return topics.FRONT_IMAGE if has_front else topics.DOWN_IMAGE

    @property
    def pilot(self) -> Topic[Any]:
        """The commands that ours are compared with: a person's, or else the flight's own."""
        return topics.TELEOP_COMMAND if topics.TELEOP_COMMAND in self.played else topics.COMMAND


def make_replay_plan(
    recording: Recording,
    route: Path | None = None,
    mission: Path | None = None,
    params: Path | None = None,
    models: Sequence[Path] = (),
    stages: Sequence[str] = (),
) -> ReplayPlan:
    """A flight's own RUN gives the route, mission and settings that are not given here."""
    if topics.DOWN_IMAGE not in recording.topics:
        recording.require_camera()
    flown = _plan_beside(recording.path)
    flight = flown or FlightPlan(
        vehicle="unknown",
        out=Path(),
        route=None,
        mission=load_mission(shipped("config", "missions/route.yaml")),
        settings=Settings(),
        scenario=Scenario(),
    )
    changes: dict[str, Any] = {"settings": _settings(flight.settings, params, models)}
    if route is not None:
        open_route(route)
        changes["route"] = route.resolve()
    if mission is not None:
        changes["mission"] = load_mission(mission)
    flight = flight.model_copy(update=changes)

    skipped = _impossible(recording, flight, has_mission=bool(flown or mission))
    if stages:
        chosen = _with_feeders(stages, flight)
        for name in filter(chosen.__contains__, skipped):
            raise DroneStackError(f"{name} cannot be replayed: {skipped[name]}")
        skipped = {name: "not among --stages" for name in STAGES if name not in chosen}
    elif flown and "mission" not in skipped:  # any other stage could change the flight
        unused = set(STAGES) - set(stage_names(flight))
        skipped |= dict.fromkeys(unused, "the flight did not use it: name it in --stages")
    elif "mission" in skipped or "avoidance" not in stage_names(flight):
        skipped.setdefault("avoidance", "no mission uses it: name it in --stages")
    played = [*SENSED, *FOR_SCORING]
    if "mission" not in skipped:
        played.append(topics.MISSION_REQUEST)
    elif not stages:  # stages that are named work on every frame, whatever the flight was doing
        played.append(topics.MISSION_STATE)
    return ReplayPlan(
        recording,
        flight,
        [name for name in STAGES if name not in skipped],
        {name: skipped[name] for name in STAGES if name in skipped},
        [topic for topic in played if topic in recording.topics],
    )


def read_json(path: Path) -> dict[str, Any]:
    """One of a RUN's files."""
    try:
        with path.open("rb") as file:
            content = dict(json.loads(file.read(16 * MAX_YAML_BYTES)))
    except (ValueError, TypeError, RecursionError) as error:
        raise DroneStackError(f"{path} is cut short or damaged") from error
    if content.get("version", RUN_VERSION) != RUN_VERSION:
        raise DroneStackError(f"{path} is of version {content['version']}: update drone_stack")
    return content


def _plan_beside(recording: Path) -> FlightPlan | None:
    bag = recording.resolve() if recording.is_dir() else recording.resolve().parent
    path = bag.parent / PLAN_NAME
    if bag.name != BAG_NAME or not path.is_file():
        return None
    return validated(FlightPlan, read_json(path), path)


def _settings(settings: Settings, params: Path | None, models: Sequence[Path]) -> Settings:
    if params is not None:
        settings = settings.changed(read_settings(params), params)
    for model in models:
        if (section := SECTION_OF_TASK.get(read_card(model).task)) is None:
            raise DroneStackError(f"{model} belongs to a route: give that as --route")
        settings = settings.changed({section: {"model": str(model.resolve())}}, "--model")
    return settings


def _impossible(recording: Recording, flight: FlightPlan, has_mission: bool) -> dict[str, str]:
    reasons, held = {}, recording.topics
    if flight.route is None:
        reasons["locator"] = "it needs a --route"
    elif not is_route(flight.route):
        reasons["locator"] = f"the flight's route is not at {flight.route}: give it as --route"
    elif open_route(flight.route).spacing_m is None:
        reasons["guidance"] = "the route was taught without odometry"
    if topics.ODOMETRY not in held:
        reasons["guidance"] = "the recording has no odometry"
    if topics.FRONT_IMAGE not in held:
        no_camera = "the recording has no front camera"
        reasons |= dict.fromkeys(["denoiser", "locator", "steering"], no_camera)
    if "locator" in reasons:
        reasons["guidance"] = "it needs the locator"
    if "guidance" in reasons:
        reasons["avoidance"] = "it needs guidance"
    if topics.DOWN_IMAGE not in held:
        reasons["landing_zone"] = "no camera looks down: see --down-topic and --camera"
    if topics.VEHICLE_STATUS not in held:
        reasons["mission"] = "the recording has no vehicle/status"
    elif not has_mission:
        reasons["mission"] = "it needs a --mission, or the flight's whole RUN folder"
    elif missing := [name for name in stage_names(flight) if name in reasons]:
        reasons["mission"] = f"it needs {' and '.join(missing)}"
    return reasons


def _with_feeders(names: Sequence[str], flight: FlightPlan) -> set[str]:
    chosen = set()
    for name in names:
        if name not in STAGES:
            raise DroneStackError(unknown_name("stage", name, STAGES))
        stage: str | None = name
        while stage:
            chosen.add(stage)
            stage = FED_BY[stage]
    return chosen | (set(stage_names(flight)) & set(STAGES) if "mission" in chosen else set())
