"""`report.html`: one file that needs no network."""

import base64
import json
import math
import tempfile
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import IO, Any

import jinja2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import NAMES, PALETTE
from drone_stack.recordings.reader import Recording, open_recording
from drone_stack.reports.film import Film, make_film
from drone_stack.reports.record import (
    MAX_PLOT_COLUMNS,
    MAX_TRACK_POINTS,
    FlightRecord,
    Series,
    TimedTrack,
    evenly,
    extremes,
)
from drone_stack.reports.stills import Moment, make_stills

MAX_EVENTS = 2000
PIECE_BYTES = 3 * 2**16  # whole groups of base64
MAX_STILLS = 100  # about 2 MB
LOOKING_DOWN = ("landing_safely", "diverting", "landing", "zone found", "no zone")  # events

HEADLINES = {
    "duration_s": ("Duration", "{:.1f} s"),
    "distance_m": ("Distance", "{:.0f} m"),
    "hausdorff_m": ("Hausdorff distance", "{:.2f} m"),
    "cross_track_rms_m": ("Cross-track RMS", "{:.2f} m"),
    "contacts": ("Contacts", "{:.0f}"),
    "position_rms_m": ("Position error RMS", "{:.2f} m"),
    "pilot_turn_agreement": ("Turns as recorded", "{:.0%}"),
    "frames_dropped": ("Frames dropped", "{:.0f}"),
    "changed_ticks": ("Ticks changed", "{:.0f}"),
}
CAPTIONS = {
    topics.FRONT_IMAGE: "Front camera",
    topics.DOWN_IMAGE: "Down camera",
}


def write_report(path: Path, flight: FlightRecord) -> None:
    with (
        tempfile.TemporaryFile() as mp4,
        written_whole(path) as new,
        new.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(_page(flight, mp4))


def _page(flight: FlightRecord, mp4: IO[bytes]) -> Iterator[str]:
    events = list(flight.summary.get("events", ()))
    duration_s = _duration_s(flight, events)
    notices = list(flight.summary.get("notices", ()))
    if len(events) > MAX_EVENTS:
        notices.append(f"Of {len(events)} events, the middle ones are left out.")
        events = events[: MAX_EVENTS // 2] + events[-MAX_EVENTS // 2 :]
    film, stills, faults = _pictures(flight, duration_s, events, mp4)
    tables = {name: rows for name, rows in flight.summary.items() if _is_table(name, rows)}
    listed = {"events", "notices", "version", *tables}
    data = {
        "duration": duration_s,
        "videoStart": film.start_s - flight.start_s if film else 0.0,
        "events": [
            {"time": float(e["time_s"]), "state": e["state"], "detail": e.get("detail", "")}
            for e in events
        ],
        "maps": _maps(flight),
        "series": [_plot(series, flight.start_s) for series in flight.series if len(series.values)],
    }
    assets = resources.files("drone_stack.reports") / "assets"
    template = jinja2.Template((assets / "report.html").read_text("utf-8"), autoescape=True)
    return template.generate(
        style=(assets / "report.css").read_text("utf-8"),
        script=(assets / "report.js").read_text("utf-8"),
        title=flight.title,
        subtitle=flight.subtitle,
        stills=stills,
        tables={name.replace("_", " ").capitalize(): _table(rows) for name, rows in tables.items()},
        outcome=flight.summary.get("outcome"),
        headlines=_headlines(flight.summary),
        figures={k: _text(v) for k, v in flight.summary.items() if k not in listed and v != []},
        notices=notices + faults,
        data=data,
        video=_in_base64(mp4) if film else None,
        captions=[CAPTIONS[camera] for camera in film.cameras] if film else [],
        saliency=film and any(topic != topics.LANDING_MASK for topic in film.overlays),
        classes=dict(zip(NAMES, PALETTE.tolist(), strict=True))
        if film and topics.LANDING_MASK in film.overlays
        else {},
    )


def _in_base64(file: IO[bytes]) -> Iterator[str]:
    """In pieces, so that the page is never in memory whole."""
    file.seek(0)
    while piece := file.read(PIECE_BYTES):
        yield base64.b64encode(piece).decode()


def _duration_s(flight: FlightRecord, events: list[Any]) -> float:
    timed = [flight.estimated, flight.truth, *flight.series]
    ends = [
        float(item.times_s[-1]) - flight.start_s for item in timed if item and len(item.times_s)
    ]
    ends += [float(event["time_s"]) for event in events]
    return max(0.1, float(flight.summary.get("duration_s") or 0.0), *ends)


def _pictures(
    flight: FlightRecord, duration_s: float, events: list[Any], mp4: IO[bytes]
) -> tuple[Film | None, dict[int, str], list[str]]:
    """The video, events' pictures in base64 by their index, and notices.

    A bad bag costs the pictures, not the report: that is when a report is needed most.
    """
    if flight.bag is None:
        return None, {}, []
    try:
        recording = open_recording(flight.bag)
        film = make_film(recording, flight.start_s, flight.start_s + duration_s, mp4)
        moments = [_moment(event, flight.start_s, recording) for event in events[:MAX_STILLS]]
        jpegs = make_stills(recording, moments)
    except DroneStackError as error:
        return None, {}, [f"No video: {error}"]
    stills = {i: base64.b64encode(jpegs[m]).decode() for i, m in enumerate(moments) if m in jpegs}
    return film, stills, [f"Recording: {notice}" for notice in recording.notices]


def _moment(event: Mapping[str, Any], start_s: float, recording: Recording) -> Moment:
    down = event["state"] in LOOKING_DOWN and topics.DOWN_IMAGE in recording.topics
    down |= topics.FRONT_IMAGE not in recording.topics
    return start_s + float(event["time_s"]), topics.DOWN_IMAGE if down else topics.FRONT_IMAGE


def _is_table(name: str, value: Any) -> bool:
    return name != "events" and isinstance(value, list) and any(isinstance(r, dict) for r in value)


def _table(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """A row with a `from_s` leads to its moment."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [(row.get("from_s"), [_text(row.get(column)) for column in columns]) for row in rows]
    return {"columns": columns, "rows": cells}


def _headlines(summary: Mapping[str, Any]) -> dict[str, str]:
    headlines = {}
    if checks := summary.get("requirements"):
        headlines["Requirements met"] = f"{sum(c['met'] for c in checks)} of {len(checks)}"
    if summary.get("gates_total"):
        headlines["Gates passed"] = f"{summary.get('gates_passed')} of {summary['gates_total']}"
    for key, (label, form) in HEADLINES.items():
        if isinstance(value := summary.get(key), int | float) and math.isfinite(value):
            headlines[label] = form.format(value)
    return headlines


def _text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _maps(flight: FlightRecord) -> list[dict[str, Any]]:
    """The two frames drift apart, so each has its own map."""
    gates = [
        {"centre": _listed(g.centre), "yaw": float(g.yaw), "width": float(g.width_m)}
        | {"passed": bool(g.passed)}
        for g in flight.gates
    ]
    views = [
        ("What happened", flight.reference, flight.truth, gates),
        ("What the drone believed", flight.route, flight.estimated, []),
    ]
    maps = [
        {"name": name, "route": _polyline(route), "track": _track(track, flight.start_s)}
        | {"gates": marks}
        for name, route, track, marks in views
    ]
    return [view for view in maps if view["route"] or view["track"]]


def _polyline(points: Array | None) -> list[Any]:
    """Thinned, and without rows that are not finite."""
    if points is None or not len(points):
        return []
    points = points[np.isfinite(points).all(axis=1)]
    return _listed(points[evenly(len(points), MAX_TRACK_POINTS)])


def _track(track: TimedTrack | None, start_s: float) -> list[Any]:
    """Rows of time, x, y and z."""
    if track is None:
        return []
    return _polyline(np.column_stack([track.times_s - start_s, track.points]))


def _plot(series: Series, start_s: float) -> dict[str, Any]:
    """Thinned to each column's lowest and highest value, so that no peak or gap is lost."""
    values = series.values
    columns = np.array_split(np.arange(len(values)), min(len(values), MAX_PLOT_COLUMNS))
    kept = np.concatenate([column[extremes(values[column])] for column in columns])
    rows = np.column_stack([series.times_s[kept] - start_s, values[kept]])
    return {"name": series.name, "unit": series.unit, "rows": _listed(rows)}


def _listed(values: Array) -> list[Any]:
    """For JSON, which has no NaN."""
    rounded = np.round(np.asarray(values, float), 3)
    return list(np.where(np.isfinite(rounded), rounded.astype(object), np.array(None)).tolist())
