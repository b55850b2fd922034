import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.perception.steering.judgement import Evidence, Judgement, steering_class
from drone_stack.perception.steering.model import Parameters, read_outputs
from drone_stack.perception.steering.saliency import heat_map, overlay


def risk(probability):
    return Judgement("forward", 0.0, probability, threshold=0.5)


def test_a_positive_yaw_rate_is_left():
    assert [steering_class(rate) for rate in (0.3, 0.1, -0.3)] == ["left", "forward", "right"]


def test_one_frame_raises_an_alarm_but_one_frame_does_not_clear_it():
    evidence = Evidence()
    seen = [evidence.add(0.1 * n, risk(p)).blocked for n, p in enumerate([0.1, 0.9, 0.9, 0.1, 0.1])]
    assert seen == [False, True, True, True, False]


@given(st.lists(st.tuples(st.floats(0, 5), st.floats(0, 1)), min_size=1, max_size=20))
def test_evidence_stays_within_what_was_seen_whatever_the_clock_does(frames):
    evidence, risks = Evidence(), [probability for _, probability in frames]
    for stamp, probability in frames:
        result = evidence.add(stamp, risk(probability)).collision
        assert min(risks) - 1e-6 <= result <= max(risks) + 1e-6


def test_a_model_with_no_collision_head_never_calls_the_way_free():
    judgement = read_outputs({"steering": np.array([9.0, 0, 0])}, Parameters())
    assert judgement.blocked
    assert (judgement.steering, judgement.yaw_rate) == ("left", pytest.approx(0.35, abs=0.01))


def test_a_regression_model_gets_its_class_from_its_yaw_rate():
    outputs = {"yaw_rate": np.array([-0.5]), "collision": np.array([math.log(3)])}
    judgement = read_outputs(outputs, Parameters(threshold=0.8))
    assert (judgement.steering, judgement.blocked) == ("right", False)
    assert judgement.collision == pytest.approx(0.75)


def test_saliency_marks_only_evidence_for_the_head():
    patches = np.array([[2.0, -5.0, -5.0, -5.0]])
    image = np.full((10, 40, 3), 90, np.uint8)
    assert heat_map(patches, 40, 10)[0, [0, -1]].tolist() == [255, 0]
    assert not heat_map(-np.ones((2, 2)), 8, 8).any()
    assert (overlay(image, patches)[:, 20:] == 90).all()
    assert (overlay(image, patches)[:, :5] != 90).any()
