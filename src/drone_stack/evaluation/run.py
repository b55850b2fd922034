"""A finished flight's summary and report."""

import itertools
import json
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.replay.trajectory import path_scores
from drone_stack.evaluation.replay.truth import read_gates
from drone_stack.evaluation.route import metrics
from drone_stack.learning.locator.true_track import GATES_FILE, TRUTH_FILE
from drone_stack.pipeline.plan import RUN_VERSION, FlightPlan
from drone_stack.recordings.tum import read_tum
from drone_stack.reports.page import write_report
from drone_stack.reports.record import FlightRecord, GateMark, Series, TimedTrack
from drone_stack.simulation.course import Gate
from drone_stack.simulation.scenario import Scenario
from drone_stack.vehicles.registry import SIM

SPEED_WINDOW_S = 0.1  # stamps in real time are uneven, and a speed between near ones is noise


@dataclass(frozen=True)
class Truth:
    """What a route flight's true track is measured against."""

    reference: Array
    gates: tuple[Gate, ...]
    gates_exist: bool
    blocked_gaps: tuple[int, ...] = ()  # each with a new obstacle, after the gate of its number

    @classmethod
    def of(cls, scenario: Scenario) -> "Truth | None":
        # Only here, as a real vehicle's computer has no MuJoCo.
        from drone_stack.simulation.obstacles import blocked_gaps
        from drone_stack.simulation.pilot import reference_track
        from drone_stack.simulation.worlds import build_world

        world = build_world(scenario)
        if world.course is None:
            return None
        gates = world.course.gates
        blocked = tuple(blocked_gaps(scenario, len(gates)))
        return cls(reference_track(scenario), gates, scenario.gates != "none", blocked)

    @classmethod
    def of_route(cls, folder: Path) -> "Truth | None":
        """None unless its teaching flight knew its true track."""
        if not (folder / TRUTH_FILE).exists():
            return None
        gates = read_gates(folder / GATES_FILE) if (folder / GATES_FILE).exists() else ()
        return cls(read_tum(folder / TRUTH_FILE)[:, 1:4], gates, bool(gates))

    def scores(self, log: FlightLog) -> dict[str, Any]:
        """Path errors count from the first gate to the last, or else over the whole route."""
        passed = self.passed(log)
        gates = {"gates_passed": sum(passed), "gates_total": len(passed)}
        if len(self.gates) > 1:
            return gates | asdict(self.path_errors(log))
        flown = log.followed
        seconds, metres = flown[-1, 0] - flown[0, 0], arc_lengths(flown[:, 1:])[-1]
        speed = {"mean_speed": float(metres / seconds) if seconds > 0 else 0.0}
        return (gates if passed else {}) | path_scores(flown[:, 1:], self.reference) | speed

    def path_errors(self, log: FlightLog) -> metrics.PathErrors:
        """Distances leave out the detours: each gap between two gates that holds an obstacle."""
        times, track = log.outbound_truth[:, 0], log.outbound_truth[:, 1:]
        whole = metrics.path_errors(times, track, self.reference, self.gates)
        ends = [0, *(gap + 1 for gap in self.blocked_gaps), len(self.gates)]
        stretches = [self.gates[a:b] for a, b in itertools.pairwise(ends) if b - a > 1]
        if not self.blocked_gaps or not stretches:
            return whole
        parts = [metrics.path_errors(times, track, self.reference, gates) for gates in stretches]
        squares, gaps = [p.cross_track_rms_m**2 for p in parts], [len(s) - 1 for s in stretches]
        rms = float(np.sqrt(np.average(squares, weights=gaps)))
        return metrics.PathErrors(max(part.hausdorff_m for part in parts), rms, whole.mean_speed)

    def passed(self, log: FlightLog) -> list[bool]:
        """A contact close to a gate is with that gate, whatever the vehicle calls the thing."""
        gates = self.gates if self.gates_exist else ()
        touched = [label for _, label in log.contacts]
        for time_s, _ in log.contacts:
            place = log.truth[np.abs(log.truth[:, 0] - time_s).argmin(), 1:]
            near = (np.linalg.norm(place - gate.centre) < gate.opening_m for gate in gates)
            touched += [f"gate {index}" for index, is_near in enumerate(near) if is_near]
        return metrics.gates_passed(log.truth[:, 1:], gates, touched)


def summarise(log: FlightLog, truth: Truth | None) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "version": RUN_VERSION,
        "outcome": log.outcome,
        "duration_s": log.duration_s,
        "distance_m": float(arc_lengths(log.track[:, 1:])[-1]),
    }
    if len(log.truth):
        summary |= {"contacts": len(log.contacts), **(truth.scores(log) if truth else {})}
    mishaps = [
        {"time_s": round(at, 2), "state": state, "detail": what}
        for state, rows in (("contact", log.contacts), ("fault", log.faults))
        for at, what in rows
    ]
    summary["events"] = sorted(log.events + mishaps, key=lambda event: event["time_s"])
    return {k: round(v, 3) if isinstance(v, float) else v for k, v in summary.items()}


def finish_run(plan: FlightPlan) -> dict[str, Any]:
    """Write `summary.json` and `report.html` from the run's bag, and return the summary."""
    log, truth, notices = FlightLog.of_bag(plan.bag), None, {}
    if plan.route and len(log.truth):
        try:
            truth = Truth.of(plan.scenario) if plan.vehicle == SIM else Truth.of_route(plan.route)
        except DroneStackError as error:  # a slip in a gates file must not cost a flight's report
            notices = {"notices": [f"Not scored: {error}"]}
            logging.getLogger(__name__).warning("not scored: %s", error)
    summary = summarise(log, truth) | notices
    (plan.out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    marks = zip(truth.gates, truth.passed(log), strict=False) if truth else ()
    record = FlightRecord(
        title=plan.out.name,
        subtitle=_conditions(plan),
        summary=summary,
        bag=plan.bag,
        route=log.route,
        estimated=_timed(log.estimated if len(log.truth) or plan.route else log.odometry, log),
        reference=truth.reference if truth else None,
        truth=_timed(log.truth, log),
        gates=[GateMark(gate.centre, gate.yaw, gate.opening_m, passed) for gate, passed in marks],
        series=[replace(s, times_s=s.times_s + log.start_s) for s in _series(log, truth)],
        start_s=log.start_s,
    )
    write_report(plan.out / "report.html", record)
    return summary


def _conditions(plan: FlightPlan) -> str:
    line = plan.vehicle
    if plan.vehicle == SIM:
        line += ": {world}, seed {seed}, {weather}, wind {wind:g} m/s".format(**dict(plan.scenario))
    route = f", route {plan.route.name}" if plan.route else ""
    return f"{line}{route}. {', '.join(plan.mission.actions)}{', in shadow' * plan.shadow}"


def _timed(rows: Array, log: FlightLog) -> TimedTrack | None:
    return TimedTrack(rows[:, 0] + log.start_s, rows[:, 1:]) if len(rows) > 1 else None


def _series(log: FlightLog, truth: Truth | None) -> list[Series]:
    series = []
    for name, line, rows in (
        ("Distance from the taught track", truth.reference if truth else None, log.truth),
        ("Distance from the route, as the drone believed", log.route, log.estimated),
    ):
        rows = log.during(("following", "returning"), rows)
        if line is not None and len(rows):
            errors = metrics.distances_to(metrics.densified(line), rows[:, 1:])
            series.append(Series(name, "m", rows[:, 0], errors))
    track = log.track
    times = np.arange(track[0, 0], track[-1, 0], SPEED_WINDOW_S) if len(track) else track[:, 0]
    if len(times) > 1:
        points = np.column_stack([np.interp(times, track[:, 0], axis) for axis in track.T[1:]])
        speeds = np.linalg.norm(np.gradient(points, SPEED_WINDOW_S, axis=0), axis=1)
        series.append(
            Series("Speed" if len(log.truth) else "Speed, by odometry", "m/s", times, speeds)
        )
    return series
