"""An estimated trajectory against the true one. Poses are rows of a TUM file."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from drone_stack.core.geometry import Array, arc_lengths, wrap_angle
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.route import metrics

MAX_GAP_S = 0.5  # truth is not interpolated across a longer gap
SAME_TIME_S = 1e-5
MIN_POSES = 3
MIN_SPREAD_M = 0.1  # a smaller track cannot fix the turn between two frames
FINE_LENGTH_M = 2000.0  # longer lines are compared more coarsely, to bound the memory

# The columns of a pair: the true pose at an estimate's time, then the estimate without its time.
TRUE_POSE, TRUE_XYZ, TRUE_TURN = slice(0, 8), slice(1, 4), slice(4, 8)
OWN_XYZ, OWN_TURN = slice(8, 11), slice(11, 15)
POSITION_ERROR, HEADING_ERROR = 1, 2  # the columns of an error, after its time


@dataclass(frozen=True)
class Fit:
    """Takes the estimates into the truth's frame."""

    turn: Rotation
    scale: float
    shift: Array

    def __call__(self, points: Array) -> Array:
        return np.asarray(self.scale * self.turn.apply(points) + self.shift)


@dataclass(frozen=True)
class Comparison:
    pairs: Columns
    errors: Columns
    fit: Fit
    has_heading: bool

    def scores(self) -> dict[str, float]:
        scores = {
            "poses_compared": len(self.errors),
            "position_rms_m": self.errors.rms(POSITION_ERROR),
            "position_max_m": self.errors.largest(POSITION_ERROR),
        }
        if self.has_heading:
            scores["heading_rms_rad"] = self.errors.rms(HEADING_ERROR)
            scores["heading_max_rad"] = self.errors.largest(HEADING_ERROR)
        return scores

    def path_scores(self) -> dict[str, float]:
        pairs = self.pairs.sample()
        return path_scores(pairs[:, TRUE_XYZ], self.fit(pairs[:, OWN_XYZ]))


def compare(estimates: Columns, truth: Columns, align: str = "rigid") -> Comparison | None:
    """None if the two have too few moments in common. `align` is rigid, scale or none."""
    pairs = Columns.of(OWN_TURN.stop, _paired(estimates, truth))
    if len(pairs) < MIN_POSES:
        return None
    fit, has_heading = Fit(Rotation.identity(), 1.0, np.zeros(3)), True
    if align != "none":
        fit, spread_m = _fitted(pairs, scaled=align == "scale")
        has_heading = spread_m >= MIN_SPREAD_M
    errors = Columns.of(3, (_errors(rows, fit) for rows in pairs.blocks()))
    return Comparison(pairs, errors, fit, has_heading)


def coarseness(*lines: Array) -> float:
    """The unit, in metres, in which none of the lines is longer than FINE_LENGTH_M."""
    return max(1.0, *(float(arc_lengths(line)[-1]) / FINE_LENGTH_M for line in lines))


def path_scores(track: Array, reference: Array) -> dict[str, float]:
    """As a flight's, but over both lines' whole length, for where there are no gates."""
    unit_m = coarseness(track, reference)
    flown, taught = (metrics.densified(line / unit_m) for line in (track, reference))
    apart = metrics.distances_to(taught, flown[::10])
    return {
        "hausdorff_m": unit_m * metrics.hausdorff(flown, taught),
        "cross_track_rms_m": unit_m * float(np.sqrt(np.mean(apart**2))),
    }


def _paired(estimates: Columns, truth: Columns) -> Iterator[Array]:
    for true in truth.blocks(overlap=1):
        due = estimates.before(true[-1, 0] + SAME_TIME_S)
        for own in estimates[:due].blocks():
            if len(own := own[_covered(own[:, 0], true[:, 0])]):
                yield np.hstack([_at(own[:, 0], true), own[:, 1:]])
        estimates = estimates[due:]


def _covered(times: Array, known: Array) -> Array:
    after = np.searchsorted(known, times).clip(1, len(known) - 1)
    since, until = times - known[after - 1], known[after] - times
    between = (since >= 0) & (until >= 0) & (since + until <= MAX_GAP_S)
    return np.asarray(between | (np.minimum(np.abs(since), np.abs(until)) <= SAME_TIME_S))


def _at(times: Array, poses: Array) -> Array:
    positions = [np.interp(times, poses[:, 0], axis) for axis in poses[:, TRUE_XYZ].T]
    turning = Slerp(poses[:, 0], Rotation.from_quat(poses[:, TRUE_TURN]))
    return np.column_stack([times, *positions, turning(times.clip(*poses[[0, -1], 0])).as_quat()])


def _fitted(pairs: Columns, scaled: bool) -> tuple[Fit, float]:
    """The least-squares fit (Umeyama), and the true track's level spread."""
    centre = pairs.mean(lambda rows: rows)
    products = ((rows - centre).T @ (rows - centre) for rows in pairs.blocks())
    covariance = np.asarray(sum(products)) / len(pairs)
    across, own_variance = covariance[TRUE_XYZ, OWN_XYZ], covariance[OWN_XYZ, OWN_XYZ].trace()
    with warnings.catch_warnings(action="ignore"):  # any roll about a straight track will do
        turn = Rotation.align_vectors(across.T, np.eye(3))[0]
    scale = np.vdot(turn.as_matrix(), across) / own_variance if scaled and own_variance else 1.0
    fit = Fit(turn, scale, centre[TRUE_XYZ] - scale * turn.apply(centre[OWN_XYZ]))
    return fit, float(np.sqrt(covariance.diagonal()[TRUE_XYZ][:2].max()))


def _errors(pairs: Array, fit: Fit) -> Array:
    apart = np.linalg.norm(fit(pairs[:, OWN_XYZ]) - pairs[:, TRUE_XYZ], axis=1)
    own, true = (Rotation.from_quat(pairs[:, turn]) for turn in (OWN_TURN, TRUE_TURN))
    turned = wrap_angle(_headings(fit.turn * own) - _headings(true))
    return np.column_stack([pairs[:, 0], apart, turned])


def _headings(attitudes: Rotation) -> Array:
    noses = attitudes.apply([1.0, 0.0, 0.0])
    return np.asarray(np.arctan2(noses[:, 1], noses[:, 0]))
