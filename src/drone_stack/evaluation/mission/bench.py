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
from drone_stack.navigation.mission.steps import Mission
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.simulation.scenario import Scenario, WeatherName

DELIVERY = Mission.of("take_off", "follow_route", "land_safely")
DELIVERY_WITH_HOLD = Mission.of("take_off", {"hold": 1}, "follow_route", "land_safely")
WEATHERS, WINDS = get_args(WeatherName), (5.0, 10.0, 0.0, 20.0)
WALKERS = 4
OBSTACLE_SPACING_M = 50.0
ROS_SHARE = 0.1  # of the faults
FLY_AWAY_M = 8.0  # from the course, level
OTHER_WORLD = 5000  # added to the seed, for a wrong route
OPEN_GROUND = ("paved", "grass", "soil")

Row = dict[str, Any]
FlyOverRos = Callable[[FlightPlan, Fault], Row]


@dataclass(frozen=True)
class Case:
    part: str  # delivery, route or fault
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
        )

    @property
    def file(self) -> Path:
        return self.plan.out.with_suffix(".json")

    def fly(self, over_ros: FlyOverRos) -> None:
        if self.fault and self.fault.kind in faults.ON_ROS:
            result = over_ros(self.plan, self.fault)
        else:
            log, result = fly_unrecorded(self.plan, self.fault)
            if self.part == "route":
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


def injected(worlds: Sequence[Trial], count: int) -> list[Case]:
    """The kinds take turns. Each strikes at a random time, and a third of them pass."""
    on_ros = [(kind, node) for kind in ("killed", "frozen") for node in faults.NODES]
    on_ros += [("disk full", "recorder"), *(("SIGTERM", node) for node in faults.NODES[:5])]
    kinds = itertools.cycle(on_ros), itertools.cycle((kind, "") for kind in faults.IN_PROCESS)
    states = {"SIGTERM": itertools.cycle(faults.STATES), "Ctrl-C": itertools.cycle(faults.STATES)}
    cases = []
    for number in range(count):
        rng, world = np.random.default_rng(number), worlds[number // 3 % len(worlds)]
        kind, node = next(kinds[number % round(1 / ROS_SHARE) > 0])
        state = next(states[kind]) if kind in states else "following"
        state = "landing_safely" if node == "landing_zone" and kind not in states else state
        after_s = rng.uniform(1, 8) if state in ("following", "landing_safely") else 0.3
        passes = kind == "frozen" or (kind in faults.STALING and rng.random() < 1 / 3)
        fault = Fault(kind, state, after_s, rng.uniform(1, 2.5) if passes else np.inf, node)
        seed = world.scenario.seed + OTHER_WORLD * (kind == "wrong route")
        mission = ROUTE_MISSION if state == "following" else DELIVERY_WITH_HOLD
        cases.append(Case("fault", world, _conditions(world, number, seed=seed), mission, fault))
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
        if case.part == "route":
            name = f"avoidance {'on' if case.avoiding else 'off'}"
        for key in (name, "all")[: 1 if case.part == "route" else 2]:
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
        "flew_away": count(
            lambda r: r["strayed_m"] > FLY_AWAY_M or not (r["landed_on"] or r["contacts"])
        ),
    }
    if part == "delivery":
        safe = [r for r in results if r["landed_on"] == "paved" and r["person_m"] >= PERSON_GAP_M]
        row["delivered"] = sum(r["outcome"] == "completed" and not r["contacts"] for r in safe)
    if part == "fault":
        row["not_injected"] = count(lambda r: not r["injected"])
        row["worst_reaction_s"] = max(values("reaction_s"), default=None)
        row["bags_opened"] = (
            f"{sum(bags)} of {len(bags)}" if (bags := values("bag_opens")) else None
        )
    else:
        row["duration_s"] = float(np.mean(values("duration_s")))
    if part == "route":
        row["gates"] = f"{sum(values('gates_passed'))} of {sum(values('gates_total'))}"
        row |= {key: float(np.mean(values(key))) for key in ("hausdorff_m", "mean_speed")}
    return row
