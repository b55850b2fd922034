"""What a report shows, as plain data. Times are seconds on the bag's clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array

MAX_TRACK_POINTS = 10_000
MAX_PLOT_COLUMNS = 1500


def evenly(count: int, most: int) -> Array:
    """At most so many of `count` indices, evenly spaced and with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def extremes(values: Array) -> list[int]:
    """Where the lowest and highest value and the first gap are: what a plot's column must show."""
    finite = np.isfinite(values)
    peaks = (int(np.where(finite, sign * values, np.inf).argmin()) for sign in (1, -1))
    return sorted({*peaks, *np.flatnonzero(~finite)[:1].tolist()})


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
