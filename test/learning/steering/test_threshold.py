import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.learning.steering.threshold import choose_threshold, threshold_for_recall

RISKS = st.lists(st.floats(0, 1), min_size=1, max_size=40).map(np.array)


def chosen(free, blocked, recall=1.0):
    labels = np.repeat([0, 1], [len(free), len(blocked)])
    return choose_threshold(np.concatenate([free, blocked]), labels, recall)


@given(RISKS, st.floats(0.05, 1))
def test_the_threshold_is_the_highest_that_reaches_the_recall(risks, recall):
    threshold = threshold_for_recall(risks, recall)
    assert np.mean(risks > threshold) < recall <= np.mean(risks >= threshold) + 1e-9


def test_one_missed_obstacle_cannot_make_the_threshold_block_everything():
    free = [0.1, 0.2, 0.2, 0.3]
    assert chosen(free, [0.6, 0.7, 0.8, 0.9]) == 0.6
    assert chosen(free, [0.01, 0.7, 0.8, 0.9]) == 0.3
    assert chosen(free, [0.01]) == 0.2


def test_free_frames_give_way_until_misses_are_no_commoner_than_false_alarms():
    free = np.arange(1, 21) / 100
    assert chosen(free, [0.01, 0.05, 0.135, 0.145, 0.9]) == 0.13  # 40% of each


@given(RISKS, RISKS)
def test_misses_outnumber_false_alarms_only_where_half_the_free_frames_are_stopped(free, blocked):
    threshold = chosen(free, blocked)
    stopped = np.sum(free >= threshold)
    assert np.mean(blocked < threshold) <= stopped / len(free) or stopped >= len(free) // 2
    assert np.mean(free > threshold) <= 0.5


def test_a_validation_set_may_lack_either_class():
    assert chosen([], [0.3, 0.8]) == 0.3
    assert chosen([0.1, 0.2], []) == 0.5
