"""What a report shows, as plain data. Times are seconds on the bag's clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array

MAX_TRACK_POINTS = 10_000


def thinned(rows: Array) -> Array:
    """As many as a map needs, evenly spaced and with both ends."""
    count = min(len(rows), MAX_TRACK_POINTS)
    return np.asarray(rows[np.linspace(0, len(rows) - 1, count).round().astype(int)])


@dataclass(frozen=True, eq=False)
class TimedTrack:
    times_s: Array  # (n,), rising
    points: Array  # (n, 3)


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    unit: str
    times_s: Array  # (n,), rising
    values: Array  # (n,); NaN leaves a gap


@dataclass(frozen=True, eq=False)
class GateMark:
    centre: Array  # (3,)
    yaw: float  # the direction of flight through it
    width_m: float
    passed: bool


@dataclass(frozen=True, eq=False)
class FlightRecord:
    title: str
    summary: Mapping[str, Any]  # summary.json; its events have `time_s`, `state` and `detail`
    bag: Path | None = None  # for the video and its overlays
    subtitle: str = ""  # what was flown or replayed

    # In the route's frame: what the drone believed.
    route: Array | None = None  # (n, 3)
    estimated: TimedTrack | None = None

    # In the world's frame: what happened, where that is known.
    reference: Array | None = None  # (n, 3), the teaching flight's true track
    truth: TimedTrack | None = None
    gates: Sequence[GateMark] = ()

    series: Sequence[Series] = ()  # a plot each

    # Subtracted from every time above, and from the bag's, for display. Events' `time_s` already
    # count from it.
    start_s: float = 0.0
