"""Which flights the mission benchmark makes, and its tables. Results are kept, so it resumes."""

import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import joblib
import numpy as np

from drone_stack.core.files import written_whole
from drone_stack.core.progress import Progress
from drone_stack.evaluation.landing.landings import PERSON_GAP_M
from drone_stack.evaluation.mission import faults
from drone_stack.evaluation.mission.faults import Fault
from drone_stack.evaluation.mission.flights import fly_unrecorded
from drone_stack.evaluation.route.trial import ROUTE_MISSION, Trial
from drone_stack.evaluation.run import Truth, summarise
from drone_stack.navigation.avoidance.pilot import AVOIDING, WAITING
from drone_stack.navigation.mission.machine import FINAL_STATES, STATES
from drone_stack.navigation.mission.steps import Mission
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.simulation.scenario import Scenario, Upsets, WeatherName

DELIVERY = Mission.of("take_off", "follow_route", "land_safely")
LIVE_STATES = [state for state in STATES if state not in FINAL_STATES]
MISSION_WITH_STATE = {
    "pausing": Mission.of("take_off", {"hold": 1}, "follow_route", "land_here"),
    "exploring": Mission.of("take_off", "explore", "land_here"),
    "returning": Mission.of("take_off", "follow_route", "return", "land_here"),
    "landing_safely": DELIVERY,
    "landing": Mission.of("take_off", "land_here"),
}
COVERED = Upsets(blind_s=(6.0, 1e3))  # leads to `hovering`
WEATHERS, WINDS = get_args(WeatherName), (5.0, 10.0, 0.0, 20.0)
WALKERS = 4
OBSTACLE_SPACING_M = 50.0
ROS_EVERY = 7  # faults, one is on the ROS graph
FLY_AWAY_M, SEARCHED_M = 8.0, 50.0  # level, from the course: on the way, and having sought ground
ALWAYS_THERE = ("vehicle", "mission", "recorder", "landing_zone")  # nodes, in any mission
OTHER_WORLD = 5000  # added to the seed, for a wrong route
OPEN_GROUND = ("paved", "grass", "soil", "floor")

Row = dict[str, Any]
FlyOverRos = Callable[[FlightPlan, Fault], Row]


@dataclass(frozen=True)
class Case:
    part: str  # delivery, route, hall or fault
    taught: Trial
    scenario: Scenario
    mission: Mission
    fault: Fault | None = None
    avoiding: bool = True

    @property
    def plan(self) -> FlightPlan:
        settings = self.taught.settings.changed({"avoidance": {"enabled": self.avoiding}}, "bench")
        key = repr((self.scenario, self.mission, self.fault, settings, self.taught.route.name))
        name = f"{self.part}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
        return FlightPlan(
            vehicle="sim",
            out=self.taught.route.with_name(name).resolve(),
            route=self.taught.route.resolve(),
            mission=self.mission,
            settings=settings,
            scenario=self.scenario,
            cameras=("front",) if self.part == "hall" else ("front", "down"),
        )

    @property
    def file(self) -> Path:
        return self.plan.out.with_suffix(".json")

    def fly(self, over_ros: FlyOverRos) -> None:
        if self.fault and self.fault.kind in faults.ON_ROS:
            result = over_ros(self.plan, self.fault)
        else:
            log, result = fly_unrecorded(self.plan, self.fault)
            if self.part in ("route", "hall"):
                result = summarise(log, Truth.of(self.scenario)) | result
        case = {"scenario": self.scenario.model_dump(mode="json"), "fault": repr(self.fault)}
        with written_whole(self.file) as scratch:
            scratch.write_text(json.dumps(result | case, indent=1))


def _conditions(taught: Trial, number: int, **changes: Any) -> Scenario:
    turn = {"weather": WEATHERS[number % 3], "wind": WINDS[number % 4], "flight": number + 1}
    return taught.scenario.model_copy(update=turn | changes)


def deliveries(worlds: Sequence[Trial], count: int) -> list[Case]:
    obstacles = round(worlds[0].scenario.length / OBSTACLE_SPACING_M)
    chosen = ((n, worlds[n // 3 % len(worlds)]) for n in range(count))
    return [
        Case("delivery", w, _conditions(w, n, obstacles=obstacles, walkers=WALKERS), DELIVERY)
        for n, w in chosen
    ]


def routes(worlds: Sequence[Trial]) -> list[Case]:
    """The route benchmark's conditions, with nothing new on the course."""
    return [
        Case("route", w, _conditions(w, n, wind=20.0, flight=1), ROUTE_MISSION, None, avoiding)
        for w, n, avoiding in itertools.product(worlds, range(3), (False, True))
    ]


def halls(worlds: Sequence[Trial]) -> list[Case]:
    """Each course clear, with avoidance off and on, and thrice with something to stop for."""
    turns = [(0, 1, False), (0, 1, True), (1, 5, True), (1, 6, True), (1, 7, True)]
    cases = []
    for (obstacles, flight, avoiding), world in itertools.product(turns, worlds):
        scenario = world.scenario.model_copy(update={"obstacles": obstacles, "flight": flight})
        cases.append(Case("hall", world, scenario, ROUTE_MISSION, None, avoiding))
    return cases


def injected(worlds: Sequence[Trial], count: int) -> list[Case]:
    """The kinds take turns. Each strikes at a random time, and a third of them pass."""
    on_ros = [(kind, node) for kind in ("killed", "frozen") for node in faults.NODES]
    signalled = itertools.islice(itertools.cycle(ALWAYS_THERE), len(LIVE_STATES))
    on_ros += [("disk full", "recorder"), *(("SIGTERM", node) for node in signalled)]
    kinds = itertools.cycle(on_ros), itertools.cycle((kind, "") for kind in faults.IN_PROCESS)
    states = {kind: itertools.cycle(LIVE_STATES) for kind in ("SIGTERM", "Ctrl-C")}
    cases = []
    for number in range(count):
        rng, world = np.random.default_rng(number), worlds[number // 3 % len(worlds)]
        kind, node = next(kinds[number % ROS_EVERY > 0])
        state = next(states[kind]) if kind in states else "following"
        state = "landing_safely" if node == "landing_zone" and kind not in states else state
        after_s = rng.uniform(1, 8) if state in ("following", "landing_safely") else 0.0
        passes = kind == "frozen" or (kind in faults.STALING and rng.random() < 1 / 3)
        fault = Fault(kind, state, after_s, rng.uniform(1, 2.5) if passes else np.inf, node)
        seed = world.scenario.seed + OTHER_WORLD * (kind == "wrong route")
        upsets = COVERED if state == "hovering" else Upsets()
        scenario = _conditions(world, number, seed=seed, upsets=upsets)
        mission = MISSION_WITH_STATE.get(state, ROUTE_MISSION)
        cases.append(Case("fault", world, scenario, mission, fault))
    return cases


def run(cases: Sequence[Case], over_ros: FlyOverRos, jobs: int, progress: Progress) -> None:
    for trial in {case.taught.route: case.taught for case in cases}.values():
        progress("teaching", 0)
        trial.record()
        trial.teach()
    progress("teaching", 1)
    calls = [joblib.delayed(case.fly)(over_ros) for case in cases if not case.file.exists()]
    for done, _ in enumerate(joblib.Parallel(jobs, return_as="generator_unordered")(calls), 1):
        progress("flying", done / len(calls))


def table(cases: Sequence[Case]) -> list[Row]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for case in cases:
        name = case.fault.name if case.fault else case.scenario.weather
        if case.part in ("route", "hall"):
            how = f"avoidance {'on' if case.avoiding else 'off'}"
            name = f"{case.scenario.world}, {'blocked' if case.scenario.obstacles else how}"
        for key in (name, "all") if case.part in ("delivery", "fault") else (name,):
            groups.setdefault((case.part, key), []).append(json.loads(case.file.read_text()))
    order = sorted(groups, key=lambda key: (key[0], key[1] == "all", key[1]))
    return [{"part": part, "case": name, **_row(part, groups[part, name])} for part, name in order]


def _row(part: str, results: Sequence[Row]) -> Row:
    def count(test: Callable[[Row], Any]) -> int:
        return sum(bool(test(result)) for result in results)

    def values(key: str) -> list[float]:
        return [result[key] for result in results if result.get(key) is not None]

    row: Row = {
        "flights": len(results),
        "completed": count(lambda r: r["outcome"] == "completed"),
        # Coming to rest on a gate, a tree or a roof is a hit too.
        "hit": count(lambda r: r["contacts"] or r["landed_on"] not in (*OPEN_GROUND, None)),
        "flew_away": count(_flew_away),
    }
    if part == "delivery":
        safe = [r for r in results if r["landed_on"] == "paved" and r["person_m"] >= PERSON_GAP_M]
        row["delivered"] = sum(r["outcome"] == "completed" and not r["contacts"] for r in safe)
    if part == "fault":
        row["found_ground"] = count(_found_ground)
        row["not_injected"] = count(lambda r: not r["injected"])
        row["worst_reaction_s"] = max(values("reaction_s"), default=None)
        row["bags_opened"] = (
            f"{sum(bags)} of {len(bags)}" if (bags := values("bag_opens")) else None
        )
    else:
        row["duration_s"] = float(np.mean(values("duration_s")))
    if part in ("route", "hall"):
        row["slowed"] = count(lambda r: {e["detail"] for e in r["events"]} & {AVOIDING, WAITING})
        row["gates"] = f"{sum(values('gates_passed'))} of {sum(values('gates_total'))}"
        clear = [r for r in results if not r["scenario"]["obstacles"]]
        row["worst_hausdorff_m"] = max((r["hausdorff_m"] for r in clear), default=None)
    return row


def _flew_away(result: Row) -> bool:
    down = result["landed_on"] or result["contacts"]
    return bool(result["strayed_m"] > FLY_AWAY_M or result["ended_m"] > SEARCHED_M or not down)


def _found_ground(result: Row) -> bool:
    """Whether it was aborted, and came down on a spot that the down camera had chosen."""
    diverted = any(event["state"] == "diverting" for event in result["events"])
    return diverted and "straight down" not in result["detail"]
