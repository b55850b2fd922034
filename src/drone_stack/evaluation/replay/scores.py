"""A finished replay's scores, with the tracks and plots that show them."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.geometry import Array, arc_lengths
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.replay import pace, pilot, trajectory
from drone_stack.evaluation.replay.columns import blocks, rms
from drone_stack.evaluation.replay.labels import steering_parameters
from drone_stack.evaluation.replay.log import ReplayLog
from drone_stack.evaluation.replay.truth import Course
from drone_stack.evaluation.route.metrics import densified, distances_to, gates_passed
from drone_stack.navigation.mission.machine import ON_ROUTE
from drone_stack.pipeline.replay.plan import ReplayPlan
from drone_stack.recordings.tum import write_tum
from drone_stack.reports.record import FlightRecord, GateMark, Series, TimedTrack, thinned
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

    truth: Array | None = None  # in place of the recording's own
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
    truth = log.poses[topics.TRUE_ODOMETRY].rows if known.truth is None else known.truth
    start_s = log.start_s or 0.0
    first, last = np.searchsorted(truth[:, 0], [start_s, start_s + log.duration_s])
    truth = truth[max(first - 1, 0) : last + 1]
    source = topics.POSE if "guidance" in plan.stages else topics.ODOMETRY
    estimates, flight = log.poses[source].rows, log.flight_log()
    moved = truth if len(truth) > 1 else estimates

    scored = Scored(events=list(flight.events))
    scored.scores = {
        "outcome": flight.outcome if flight.events else "completed",
        "duration_s": log.duration_s,
        "distance_m": _length(moved[:, 1:4]) if len(moved) else None,
        **pace.camera_scores(log.frames.rows, frames, plan.recording.is_sequence),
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
    _score_commands(scored, log.commands.rows)
    for column, flags in log.plotted.items():
        if len(flags):
            threshold = steering_parameters(plan).threshold if column == "collision" else 1
            _score_flag(scored, column, flags.rows, threshold, start_s, not flight.events)
    scored.events.sort(key=lambda event: event["time_s"])
    return scored


def _score_estimates(
    scored: Scored, compared: trajectory.Comparison, start_s: float, out: Path
) -> None:
    times, errors, turned = compared.times, compared.position_errors, compared.heading_errors
    scored.scores |= compared.scores()
    scored.series.append(Series("Error of the estimated position", "m", times, errors))
    columns = {"time_s": times - start_s, "stamp": times, "position_error_m": errors}
    if turned is not None:
        scored.series.append(Series("Error of its heading", "°", times, np.degrees(turned)))
        columns["heading_error_rad"] = turned
    write_tum(out / "truth.tum", compared.truth)
    table = np.column_stack(list(columns.values()))
    np.savetxt(out / "errors.csv", table, "%.6f", ",", header=",".join(columns), comments="")


def _score_path(
    scored: Scored,
    plan: ReplayPlan,
    known: Known,
    flight: FlightLog,
    truth: Array,
    start_s: float,
    compared: trajectory.Comparison | None,
) -> None:
    gates, course, against = known.gates, None, "reference"
    if known.reference is not None:
        course = Course(known.reference, gates)
    elif plan.flight.vehicle == "sim" and plan.flight.route:
        from drone_stack.evaluation.run import Truth  # it needs the simulator

        if taught := Truth.of(plan.flight.scenario):
            course, against = Course(taught.reference, gates or taught.gates), "taught track"
            gates = gates or (taught.gates if taught.gates_exist else ())
    if course:
        outbound = replace(flight, truth=truth[:, :4] - (start_s, 0, 0, 0)).outbound_truth
        scored.scores |= {"path_against": against, **course.path_scores(outbound)}
        scored.shown["reference"] = course.reference
    elif compared:
        errors = trajectory.path_scores(compared.truth[:, 1:4], compared.aligned)
        scored.scores |= {"path_against": "estimate", **errors}
    if gates:
        passed = gates_passed(truth[:, 1:4], gates, [what for _, what in flight.contacts])
        scored.scores |= {"gates_passed": sum(passed), "gates_total": len(gates)}
        marks = zip(gates, passed, strict=True)
        scored.shown["gates"] = [GateMark(g.centre, g.yaw, g.opening_m, ok) for g, ok in marks]


def _score_belief(scored: Scored, compared: trajectory.Comparison, start_s: float) -> None:
    """Each distance is taken within its own frame, so the route's drift does not count."""
    reference, route = scored.shown.get("reference"), scored.shown["route"]
    if reference is None or route is None:
        return
    on_route = np.full(len(compared.truth), True)
    for event in scored.events:  # without a mission, all of it counts
        if event["state"] not in ("contact", "hovering"):
            since = compared.truth[:, 0] >= start_s + event["time_s"]
            on_route[since] = event["state"] in ON_ROUTE
    if not on_route.any():
        return
    times = compared.truth[on_route, 0]
    true = distances_to(densified(reference), compared.truth[on_route, 1:4])
    believed = distances_to(densified(route), compared.estimated[on_route])
    scored.scores["off_route_error_rms_m"] = rms(believed - true)
    scored.series[:0] = [
        Series("Distance from the taught track", "m", times, true),
        Series("The same, as the drone believed", "m", times, believed),
    ]


def _score_commands(scored: Scored, commands: Array) -> None:
    times, ours, pilots = commands[:, 0].copy(), commands[:, 1:5], commands[:, 5:]
    scored.scores |= pilot.agreement(ours, pilots)
    differences = ours - pilots
    if np.isfinite(apart := np.linalg.norm(differences[:, :3], axis=1)).any():
        scored.series.append(Series("Velocity, off the recorded command", "m/s", times, apart))
    turning = differences[:, 3]
    scored.series.append(Series("Yaw rate, off the recorded command", "rad/s", times, turning))


def _score_flag(
    scored: Scored, column: str, rows: Array, threshold: float, start_s: float, as_events: bool
) -> None:
    plot, share, begins, ends = FLAGS[column]
    times, values = rows.T
    scored.series.append(Series(plot, "", times, values))
    scored.scores[share] = float(np.mean(values >= threshold))
    if not as_events:  # a mission's own states tell the story
        return
    raised = np.flatnonzero(values >= threshold)
    firsts = raised[np.diff(times[raised], prepend=-math.inf) > SETTLED_S]
    lasts = raised[np.diff(times[raised], append=math.inf) > SETTLED_S]
    for first, last in zip(firsts[:MAX_FLAG_EVENTS], lasts, strict=False):
        scored.events.append(_event(times[first] - start_s, begins))
        if last + 1 < len(times):
            scored.events.append(_event(times[last + 1] - start_s, ends))


def _event(time_s: float, state: str, detail: str = "") -> dict[str, Any]:
    return {"time_s": round(float(time_s), 2), "state": state, "detail": detail}


def _track(poses: Array) -> TimedTrack | None:
    """A thinned copy, so that the whole is not held while the report is made."""
    poses = thinned(poses)
    return TimedTrack(poses[:, 0], poses[:, 1:4]) if len(poses) > 1 else None


def _length(points: Array) -> float:
    parts = (points[part.start : part.stop + 1] for part in blocks(len(points)))
    return float(sum(arc_lengths(part)[-1] for part in parts))
