import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff

from drone_stack.evaluation.route import metrics
from drone_stack.evaluation.route.correlation import slide, thumbnail
from drone_stack.simulation.course import Gate
from drone_stack.simulation.textures import mottled

GATES = [Gate(np.array([x, 0, 0]), 0.0, 2.0) for x in (10.0, 20.0, 30.0)]
LINE = np.outer(np.arange(41.0), (1, 0, 0))
TIMES = np.arange(41.0) / 4


@given(st.integers(0, 1000))
def test_hausdorff_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    first, second = (metrics.densified(rng.normal(size=(4, 3)).cumsum(axis=0)) for _ in range(2))
    expected = max(directed_hausdorff(first, second)[0], directed_hausdorff(second, first)[0])
    assert metrics.hausdorff(first, second) == pytest.approx(
        expected, abs=0.1 if expected > 4.9 else 1e-9
    )


def test_errors_count_from_the_first_gate_to_the_last():
    track = LINE + np.array([0, 0.3, 0.4])
    track[:5, 1] = 9
    errors = metrics.path_errors(TIMES, track, LINE, GATES)
    assert (errors.hausdorff_m, errors.cross_track_rms_m, errors.mean_speed) == pytest.approx(
        (0.5, 0.5, 4), abs=0.01
    )


def test_stopping_short_costs_the_rest_of_the_course():
    assert metrics.path_errors(TIMES[:19], LINE[:19], LINE, GATES).hausdorff_m == pytest.approx(
        12, abs=0.1
    )


def test_a_gate_is_passed_forwards_inside_and_untouched():
    assert metrics.gates_passed(LINE, GATES, ["gate 1", "tree"]) == [True, False, True]
    assert metrics.gates_passed(LINE[::-1], GATES, []) == [False] * 3
    assert metrics.gates_passed(LINE + np.outer(LINE[:, 0], (0, 0, 0.04)), GATES, []) == [
        True,
        True,
        False,
    ]


def test_the_correlation_baseline_knows_left_from_right():
    wall = mottled(np.random.default_rng(0), (0.2, 0.2, 0.2), (0.8, 0.8, 0.8), 512)[:200]
    score, shift = slide(thumbnail(wall[:, 70:370]), thumbnail(wall[:, 100:400]))
    assert score > 0.5 and shift == pytest.approx(0.1, abs=0.01)
