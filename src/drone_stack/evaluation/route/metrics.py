"""How closely a flight kept to the teaching flight, from the first gate to the last."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.simulation.course import Gate

RESOLUTION_M = 0.01


@dataclass(frozen=True)
class PathErrors:
    hausdorff_m: float
    cross_track_rms_m: float  # over distance, so that hovering does not weigh
    mean_speed: float


def densified(points: Array, *columns: Array) -> Array:
    """A polyline (n, 3) at steps of RESOLUTION_M, with any `columns` carried along after z."""
    along = arc_lengths(points)
    steps = np.append(np.arange(0, along[-1], RESOLUTION_M), along[-1])
    return np.column_stack([np.interp(steps, along, values) for values in (*points.T, *columns)])


def distances_to(line: Array, points: Array) -> Array:
    """From each of `points` to the nearest point of a densified `line`."""
    return np.asarray(KDTree(line[:, :3], compact_nodes=False).query(points[:, :3])[0])


def hausdorff(first: Array, second: Array) -> float:
    """Between two densified lines. Far from a line, a tenth of the points decide to 5 cm."""
    coarse = max(
        distances_to(a[::10], b[::10]).max() for a, b in ((first, second), (second, first))
    )
    if coarse > 5:
        return float(coarse)
    return float(max(distances_to(first, second).max(), distances_to(second, first).max()))


def path_errors(times: Array, track: Array, reference: Array, gates: Sequence[Gate]) -> PathErrors:
    """A flight that stops short is as far off as the part that it left unflown."""
    flown, taught = (
        _between(line, gates) for line in (densified(track, times), densified(reference))
    )
    seconds = flown[-1, 3] - flown[0, 3]
    return PathErrors(
        hausdorff_m=hausdorff(flown, taught),
        cross_track_rms_m=float(np.sqrt(np.mean(distances_to(taught, flown[::10]) ** 2))),
        mean_speed=float((len(flown) - 1) * RESOLUTION_M / seconds) if seconds > 0 else 0.0,
    )


def gates_passed(track: Array, gates: Sequence[Gate], touched: Sequence[str]) -> list[bool]:
    """Flown through forwards, within the opening, and never touched."""
    passed = []
    for index, gate in enumerate(gates):
        local = (track - gate.centre) @ rotation(yaw=gate.yaw)
        crossings = np.flatnonzero((local[:-1, 0] < 0) & (local[1:, 0] >= 0))
        before, after = local[crossings], local[crossings + 1]
        at_plane = before + (after - before) * (before[:, :1] / (before[:, :1] - after[:, :1]))
        inside = (np.abs(at_plane[:, 1:]) < gate.opening_m / 2).all(axis=1)
        passed.append(bool(inside.any()) and f"gate {index}" not in touched)
    return passed


def _between(line: Array, gates: Sequence[Gate]) -> Array:
    first, last = (
        np.linalg.norm(line[:, :3] - g.centre, axis=1).argmin() for g in (gates[0], gates[-1])
    )
    return line[first : max(first, last) + 1]
