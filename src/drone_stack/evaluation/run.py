"""A finished flight's summary and report."""

import itertools
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.evaluation.flight_log import LOGGED, FlightLog
from drone_stack.evaluation.route import metrics
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.recordings.reader import open_recording
from drone_stack.reports.page import write_report
from drone_stack.reports.record import FlightRecord, GateMark, Series, TimedTrack
from drone_stack.simulation.course import Gate
from drone_stack.simulation.obstacles import blocked_gaps
from drone_stack.simulation.pilot import reference_track
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.worlds import build_world

SUMMARY_VERSION = 1


@dataclass(frozen=True)
class Truth:
    """What a simulated route flight is measured against."""

    reference: Array
    gates: tuple[Gate, ...]
    gates_exist: bool
    blocked_gaps: tuple[int, ...] = ()  # each with a new obstacle, after the gate of its number

    @classmethod
    def of(cls, scenario: Scenario) -> "Truth | None":
        world = build_world(scenario)
        if world.course is None:
            return None
        gates = world.course.gates
        blocked = tuple(blocked_gaps(scenario, len(gates)))
        return cls(reference_track(scenario), gates, scenario.gates != "none", blocked)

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
        gates = self.gates if self.gates_exist else ()
        return metrics.gates_passed(log.truth[:, 1:], gates, [label for _, label in log.contacts])


def summarise(log: FlightLog, truth: Truth | None) -> dict[str, Any]:
    track = log.truth if len(log.truth) else log.estimated
    summary: dict[str, Any] = {
        "version": SUMMARY_VERSION,
        "outcome": log.outcome,
        "duration_s": log.duration_s,
        "distance_m": float(arc_lengths(track[:, 1:])[-1]),
        "contacts": len(log.contacts),
    }
    if truth is not None and len(log.truth):
        passed, errors = truth.passed(log), truth.path_errors(log)
        summary |= {"gates_passed": sum(passed), "gates_total": len(passed), **asdict(errors)}
    touches = [
        {"time_s": round(at, 2), "state": "contact", "detail": what} for at, what in log.contacts
    ]
    summary["events"] = sorted(log.events + touches, key=lambda event: event["time_s"])
    return {k: round(v, 3) if isinstance(v, float) else v for k, v in summary.items()}


def finish_run(plan: FlightPlan) -> dict[str, Any]:
    """Write `summary.json` and `report.html` from the run's bag, and return the summary."""
    log = FlightLog.of(open_recording(plan.bag).messages(LOGGED))
    truth = Truth.of(plan.scenario) if plan.route else None
    summary = summarise(log, truth)
    (plan.out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    marks = zip(truth.gates, truth.passed(log), strict=False) if truth else ()
    record = FlightRecord(
        title=plan.out.name,
        subtitle=_conditions(plan),
        summary=summary,
        bag=plan.bag,
        route=log.route,
        estimated=_timed(log.estimated),
        reference=truth.reference if truth else None,
        truth=_timed(log.truth),
        gates=[GateMark(gate.centre, gate.yaw, gate.opening_m, passed) for gate, passed in marks],
        series=_series(log, truth),
    )
    write_report(plan.out / "report.html", record)
    return summary


def _conditions(plan: FlightPlan) -> str:
    line = "sim: {world}, seed {seed}, {weather}, wind {wind:g} m/s".format(**dict(plan.scenario))
    route = f", route {plan.route.name}" if plan.route else ""
    return f"{line}{route}. {', '.join(plan.mission.actions)}{', in shadow' * plan.shadow}"


def _timed(rows: Array) -> TimedTrack | None:
    return TimedTrack(rows[:, 0], rows[:, 1:]) if len(rows) > 1 else None


def _series(log: FlightLog, truth: Truth | None) -> list[Series]:
    if len(log.truth) < 2:
        return []
    times, points = log.truth[:, 0], log.truth[:, 1:]
    speeds = np.linalg.norm(np.gradient(points, times, axis=0), axis=1)
    series = [Series("Speed", "m/s", times, speeds)]
    on_route = [e["time_s"] for e in log.events if e["state"] in ("following", "returning")]
    if truth is not None and on_route:
        after = [e["time_s"] for e in log.events if e["state"].startswith("landing")]
        during = (times >= on_route[0]) & (times <= min(after, default=np.inf))
        errors = metrics.distances_to(metrics.densified(truth.reference), points[during])
        series.insert(0, Series("Distance from the taught track", "m", times[during], errors))
        if log.route is not None and len(log.estimated):
            believed = log.estimated[np.isin(log.estimated[:, 0], times[during])]
            errors = metrics.distances_to(metrics.densified(log.route), believed[:, 1:])
            series.insert(1, Series("The same, as the drone believed", "m", believed[:, 0], errors))
    return series
