import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.replay.trajectory import compare, path_scores


def poses(times, points, turns):
    return Columns.of(8, [np.column_stack([times, points, turns.as_quat()])])


@given(st.integers(0, 1000))
def test_the_alignment_is_the_one_that_an_optimiser_finds(seed):
    rng, times = np.random.default_rng(seed), np.arange(30) / 10
    true = rng.normal(size=(30, 3)).cumsum(axis=0)
    turn = Rotation.from_rotvec([0, 0, rng.uniform(-3, 3)])
    ours = turn.apply(true + rng.normal(0, 0.05, true.shape)) + rng.normal(0, 50, 3)
    yaws = Rotation.from_rotvec(np.outer(rng.uniform(-3, 3, 30), [0, 0, 1]))
    askew = Rotation.from_rotvec([0, 0, 0.3])
    scores = compare(poses(times, ours, turn * yaws * askew), poses(times, true, yaws)).scores()

    def errors(x):
        return (Rotation.from_rotvec(x[:3]).apply(ours - ours[0]) + x[3:] - true).ravel()

    best = least_squares(errors, [*turn.inv().as_rotvec(), *true[0]])
    assert scores["position_rms_m"] == pytest.approx(np.sqrt(2 * best.cost / 30), abs=1e-6)
    assert scores["heading_rms_rad"] == pytest.approx(0.3, abs=0.03)


def test_truth_is_interpolated_but_never_across_a_gap_or_beyond_its_ends():
    def along_x(times):
        return poses(times, np.outer(times, [1, 0, 0]), Rotation.identity(len(times)))

    truth = along_x(np.array([1.0, 1.4, 1.8, 5.0, 5.4]))
    compared = compare(along_x(np.array([0.9, 1.1, 1.8, 3.0, 5.2, 5.5])), truth, "none")
    assert [time for time, *_ in compared.errors] == [1.1, 1.8, 5.2]
    assert compared.scores()["position_max_m"] < 1e-9
    assert compare(along_x(np.arange(9.0) + 100), truth) is None


def test_a_hover_gives_no_heading_error():
    still = poses(np.arange(5) / 10, np.ones((5, 3)), Rotation.identity(5))
    assert compare(still, still, "scale").scores().keys() == {
        *("poses_compared", "position_rms_m", "position_max_m")
    }


def test_long_lines_are_compared_in_metres_still():
    line = np.array([[0.0, 0, 0], [20_000, 0, 0]])
    assert path_scores(line, line + np.array([0, 3, 0])) == pytest.approx(
        {"hausdorff_m": 3, "cross_track_rms_m": 3}
    )
