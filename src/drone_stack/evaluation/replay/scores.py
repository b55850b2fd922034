"""A finished replay's scores, with the tracks and plots that show them."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.replay import pace, pilot, trajectory
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.replay.labels import steering_parameters
from drone_stack.evaluation.replay.log import ReplayLog
from drone_stack.evaluation.replay.trajectory import OWN_XYZ, TRUE_POSE, TRUE_XYZ, Comparison
from drone_stack.evaluation.replay.truth import Course
from drone_stack.evaluation.route.metrics import densified, distances_to, gates_passed
from drone_stack.navigation.mission.machine import ON_ROUTE
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.recordings.tum import write_tum
from drone_stack.reports.record import MAX_TRACK_POINTS, FlightRecord, GateMark, Series, TimedTrack
from drone_stack.simulation.course import Gate

# For each plotted column: its plot, its share's name, and its events when it turns on and off.
FLAGS = {
    "lost": ("Route lost", "lost_share", "route lost", "route found"),
    "collision": ("Collision probability", "blocked_share", "way blocked", "way clear"),
    "zone": ("Landing zone in view", "zone_share", "zone found", "no zone"),
}
SETTLED_S = 1.0  # a flag that is off for less than this has not ended
MAX_FLAG_EVENTS = 300  # of each flag


@dataclass(frozen=True)
class Known:
    """What the user knows of the flight, beyond the recording."""

    truth: Columns | None = None  # in place of the recording's own
    reference: Array | None = None
    gates: tuple[Gate, ...] = ()
    align: str = "rigid"


@dataclass
class Scored:
    scores: dict[str, Any] = field(default_factory=dict)
    events: list[dict[str, Any]] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    shown: dict[str, Any] = field(default_factory=dict)  # the tracks of a FlightRecord

    def record(self, title: str, summary: dict[str, Any], **more: Any) -> FlightRecord:
        return FlightRecord(title, summary, series=self.series, **self.shown, **more)


def score_replay(plan: ReplayPlan, log: ReplayLog, known: Known, frames: int, out: Path) -> Scored:
    """Writes the tracks to `out` as well."""
    truth = log.poses[topics.TRUE_ODOMETRY] if known.truth is None else known.truth
    start_s = log.start_s or 0.0
    first, last = truth.before(start_s), truth.before(start_s + log.duration_s)
    truth = truth[max(first - 1, 0) : last + 1]
    source = topics.POSE if "guidance" in plan.stages else topics.ODOMETRY
    estimates, flight = log.poses[source], log.flight_log()
    moved = truth if len(truth) > 1 else estimates

    scored = Scored(events=list(flight.events))
    scored.scores = {
        "outcome": flight.outcome if flight.events else "completed",
        "duration_s": log.duration_s,
        "distance_m": _length(moved) if len(moved) else None,
        **pace.camera_scores(log.frames, frames, plan.recording.is_sequence),
    }
    if topics.TRUE_CONTACT in plan.played or plan.flight.vehicle == "sim":
        scored.scores["contacts"] = len(flight.contacts)
    scored.events += [_event(at, "contact", what) for at, what in flight.contacts]
    scored.shown = {"route": flight.route, "estimated": _track(estimates), "truth": _track(truth)}
    if len(estimates):
        scored.scores["estimate"] = source.name
        write_tum(out / "estimate.tum", estimates)
    compared = trajectory.compare(estimates, truth, known.align)
    if compared:
        _score_estimates(scored, compared, start_s, out)
    elif len(truth):
        plan.recording.note("too few estimates fall within the truth's times to be compared")
    if len(truth) > 1:
        _score_path(scored, plan, known, flight, truth, start_s, compared)
    if compared:
        _score_belief(scored, compared, start_s)
    agreed, plots = pilot.agreement(log.commands)
    scored.scores |= agreed
    scored.series += plots
    for column, flags in log.plotted.items():
        if len(flags):
            threshold = steering_parameters(plan).threshold if column == "collision" else 1
            _score_flag(scored, column, flags, threshold, start_s, not flight.events)
    scored.events.sort(key=lambda event: event["time_s"])
    return scored


def _score_estimates(scored: Scored, compared: Comparison, start_s: float, out: Path) -> None:
    scored.scores |= compared.scores()
    errors, names = compared.errors, ["time_s", "stamp", "position_error_m"]
    plot = errors.series("Error of the estimated position", "m", trajectory.POSITION_ERROR)
    scored.series.append(plot)
    if compared.has_heading:
        plot = errors.series("Error of its heading", "°", trajectory.HEADING_ERROR, math.degrees(1))
        scored.series.append(plot)
        names.append("heading_error_rad")
    write_tum(out / "truth.tum", (pair[TRUE_POSE] for pair in compared.pairs))
    with (out / "errors.csv").open("w") as file:
        print(*names, sep=",", file=file)
        line = ",".join(["{:.6f}"] * len(names)) + "\n"
        file.writelines(line.format(row[0] - start_s, *row) for row in errors)


def _score_path(
    scored: Scored,
    plan: ReplayPlan,
    known: Known,
    flight: FlightLog,
    truth: Columns,
    start_s: float,
    compared: Comparison | None,
) -> None:
    gates, course, against, detoured = known.gates, None, "reference", None
    if known.reference is not None:
        course = Course(known.reference, gates)
    elif plan.flight.vehicle == "sim" and plan.flight.route:
        from drone_stack.evaluation.run import Truth  # it needs the simulator

        if taught := Truth.of(plan.flight.scenario):
            course, against = Course(taught.reference, gates or taught.gates), "taught track"
            detoured = taught if taught.blocked_gaps and not gates else None
            gates = gates or (taught.gates if taught.gates_exist else ())
    if course:
        flown = replace(flight, truth=truth.sample()[:, :4] - (start_s, 0, 0, 0))
        scored.scores["path_against"] = against
        if detoured:
            scored.scores |= asdict(detoured.path_errors(flown))
        else:
            scored.scores |= course.path_scores(flown.outbound_truth)
        scored.shown["reference"] = course.reference
    elif compared:
        scored.scores |= {"path_against": "estimate", **compared.path_scores()}
    if gates:
        touched = [what for _, what in flight.contacts]
        by_block = (gates_passed(rows[:, 1:4], gates, touched) for rows in truth.blocks(overlap=1))
        passed = reduce(np.logical_or, by_block, np.zeros(len(gates), bool)).tolist()
        scored.scores |= {"gates_passed": sum(passed), "gates_total": len(gates)}
        marks = zip(gates, passed, strict=True)
        scored.shown["gates"] = [GateMark(g.centre, g.yaw, g.opening_m, ok) for g, ok in marks]


def _score_belief(scored: Scored, compared: Comparison, start_s: float) -> None:
    """Each distance is taken within its own frame, so the route's drift does not count."""
    reference, route = scored.shown.get("reference"), scored.shown["route"]
    if reference is None or route is None:
        return
    # Without a mission, all of it counts.
    events = [event for event in scored.events if event["state"] not in ("contact", "hovering")]
    since = start_s + np.array([event["time_s"] for event in events])
    following = np.array([True, *(event["state"] in ON_ROUTE for event in events)])
    reference, route = densified(reference), densified(route)

    def distances(pairs: Array) -> Array:
        pairs = pairs[following[np.searchsorted(since, pairs[:, 0], side="right")]]
        true = distances_to(reference, pairs[:, TRUE_XYZ])
        believed = distances_to(route, pairs[:, OWN_XYZ])
        return np.column_stack([pairs[:, 0], true, believed, believed - true])

    if len(off_route := Columns.of(4, map(distances, compared.pairs.blocks()))):
        scored.scores["off_route_error_rms_m"] = off_route.rms(3)
        scored.series[:0] = [
            off_route.series("Distance from the taught track", "m", 1),
            off_route.series("The same, as the drone believed", "m", 2),
        ]


def _score_flag(
    scored: Scored, column: str, flags: Columns, threshold: float, start_s: float, as_events: bool
) -> None:
    plot, share, begins, ends = FLAGS[column]
    scored.series.append(flags.series(plot, "", 1))
    scored.scores[share] = float(flags.mean(lambda rows: rows[:, 1] >= threshold))
    if as_events:  # otherwise a mission's own states tell the story
        for time, raised in islice(_switches(flags, threshold), 2 * MAX_FLAG_EVENTS):
            scored.events.append(_event(time - start_s, begins if raised else ends))


def _switches(flags: Columns, threshold: float) -> Iterator[tuple[float, bool]]:
    """When a flag is raised, and when it is lowered for SETTLED_S or more."""
    raised_at, lowered_at = -math.inf, math.inf
    for time, value in flags:
        lowered_at = min(lowered_at, time)
        if value >= threshold:
            if time - raised_at > SETTLED_S:
                if math.isfinite(raised_at):
                    yield lowered_at, False
                yield time, True
            raised_at, lowered_at = time, math.inf
    if math.isfinite(raised_at) and math.isfinite(lowered_at):
        yield lowered_at, False


def _event(time_s: float, state: str, detail: str = "") -> dict[str, Any]:
    return {"time_s": round(float(time_s), 2), "state": state, "detail": detail}


def _track(poses: Columns) -> TimedTrack | None:
    shown = poses.sample(MAX_TRACK_POINTS)
    return TimedTrack(shown[:, 0], shown[:, 1:4]) if len(shown) > 1 else None


def _length(poses: Columns) -> float:
    return float(sum(arc_lengths(rows[:, 1:4])[-1] for rows in poses.blocks(overlap=1)))
