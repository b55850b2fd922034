"""An estimated trajectory against the true one. Poses are rows of a TUM file."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from drone_stack.core.geometry import Array, arc_lengths, wrap_angle
from drone_stack.evaluation.replay.columns import blocks, rms
from drone_stack.evaluation.route import metrics

MAX_GAP_S = 0.5  # truth is not interpolated across a longer gap
SAME_TIME_S = 1e-5
MIN_POSES = 3
MIN_SPREAD_M = 0.1  # a smaller track cannot fix the turn between two frames
FINE_LENGTH_M = 2000.0  # longer lines are compared more coarsely, to bound the memory


@dataclass(frozen=True)
class Comparison:
    truth: Array  # at the times of the estimates that it covers
    estimated: Array  # those estimates' positions
    aligned: Array  # the same in the truth's frame
    position_errors: Array
    heading_errors: Array | None

    @property
    def times(self) -> Array:
        return self.truth[:, 0].copy()  # a view would keep all of the truth in memory

    def scores(self) -> dict[str, float]:
        scores = {
            "poses_compared": len(self.truth),
            "position_rms_m": rms(self.position_errors),
            "position_max_m": float(self.position_errors.max()),
        }
        if self.heading_errors is not None:
            scores["heading_rms_rad"] = rms(self.heading_errors)
            scores["heading_max_rad"] = float(np.abs(self.heading_errors).max())
        return scores


def compare(estimates: Array, truth: Array, align: str = "rigid") -> Comparison | None:
    """None if the two have too few moments in common. `align` is rigid, scale or none."""
    if len(truth) < 2:
        return None
    covered = np.flatnonzero(_covered(estimates[:, 0], truth[:, 0]))
    if len(covered) < MIN_POSES:
        return None
    truth, positions = _at(estimates[covered, 0], truth), estimates[covered, 1:4]
    turn, aligned = Rotation.identity(), positions
    if align != "none":
        turn, aligned = _fitted(aligned, truth[:, 1:4], scaled=align == "scale")
    headings = None
    if align == "none" or truth[:, 1:3].std(axis=0).max() >= MIN_SPREAD_M:
        headings = np.empty(len(covered))
        for part in blocks(len(covered)):
            ours = _headings(turn * Rotation.from_quat(estimates[covered[part], 4:]))
            headings[part] = wrap_angle(ours - _headings(Rotation.from_quat(truth[part, 4:])))
    errors = np.linalg.norm(aligned - truth[:, 1:4], axis=1)
    return Comparison(truth, positions, aligned, errors, headings)


def path_scores(track: Array, reference: Array) -> dict[str, float]:
    """As a flight's, but over both lines' whole length, for where there are no gates."""
    unit_m = max(1.0, *(arc_lengths(line)[-1] / FINE_LENGTH_M for line in (track, reference)))
    flown, taught = (metrics.densified(line / unit_m) for line in (track, reference))
    return {
        "hausdorff_m": unit_m * metrics.hausdorff(flown, taught),
        "cross_track_rms_m": unit_m * rms(metrics.distances_to(taught, flown[::10])),
    }


def _covered(times: Array, known: Array) -> Array:
    after = np.searchsorted(known, times).clip(1, len(known) - 1)
    since, until = times - known[after - 1], known[after] - times
    between = (since >= 0) & (until >= 0) & (since + until <= MAX_GAP_S)
    return np.asarray(between | (np.minimum(np.abs(since), np.abs(until)) <= SAME_TIME_S))


def _at(times: Array, poses: Array) -> Array:
    after = np.searchsorted(poses[:, 0], times).clip(1, len(poses) - 1)
    rows = np.empty((len(times), poses.shape[1]))
    for part in blocks(len(times)):
        now, near = times[part], poses[np.union1d(after[part] - 1, after[part])]
        positions = [np.interp(now, near[:, 0], axis) for axis in near[:, 1:4].T]
        turning = Slerp(near[:, 0], Rotation.from_quat(near[:, 4:]))
        attitudes = turning(now.clip(*near[[0, -1], 0])).as_quat()
        rows[part] = np.column_stack([now, *positions, attitudes])
    return rows


def _fitted(points: Array, targets: Array, scaled: bool) -> tuple[Rotation, Array]:
    """The least-squares turn, and `points` after it, a shift and perhaps a scaling (Umeyama)."""
    ours, theirs = points - points.mean(axis=0), targets - targets.mean(axis=0)
    with warnings.catch_warnings(action="ignore"):  # any roll about a straight track will do
        turn = Rotation.align_vectors(theirs, ours)[0]
    ours = turn.apply(ours)
    if scaled and ours.any():
        ours *= np.vdot(ours, theirs) / np.vdot(ours, ours)
    ours += targets.mean(axis=0)
    return turn, ours


def _headings(attitudes: Rotation) -> Array:
    noses = attitudes.apply([1.0, 0.0, 0.0])
    return np.asarray(np.arctan2(noses[:, 1], noses[:, 0]))
