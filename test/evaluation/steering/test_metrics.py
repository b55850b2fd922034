import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.evaluation.steering import metrics
from drone_stack.evaluation.steering.corruptions import corrupted
from drone_stack.evaluation.steering.faithfulness import insertion_and_deletion
from drone_stack.learning.steering.samples import Sample
from drone_stack.perception.steering.judgement import Judgement


def test_the_papers_collision_counts_give_its_published_scores():
    counts = np.array([[42_314, 4_082], [25_885, 4_109]])
    row, (free, blocked) = metrics.summary("", counts), metrics.class_rows("collision", counts)
    assert row["accuracy"] == pytest.approx(0.6077, abs=5e-5)
    assert row["majority_accuracy"] == pytest.approx(0.607, abs=5e-4)
    assert row["macro_f1"] == pytest.approx(0.48, abs=5e-3)
    assert (free["recall"], blocked["recall"]) == pytest.approx((0.91, 0.14), abs=5e-3)


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=10)] * 2)
def test_auc_counts_the_pairs_that_are_in_order(free, blocked):
    wins = [(b > f) + 0.5 * (b == f) for f, b in itertools.product(free, blocked)]
    truth = np.arange(len(free) + len(blocked)) >= len(free)
    assert metrics.area_under_roc(np.array(free + blocked), truth) == pytest.approx(np.mean(wins))


def test_the_papers_labels_count_stick_noise_as_a_turn_and_swap_the_names():
    samples = [Sample(Path(), "a", yaw_rate=math.radians(0.35))]
    answers = [Judgement("left", 0.0, 0.0, 0.5)]
    ours, papers = (metrics.confusions(samples, answers, labels) for labels in ("ours", "paper"))
    assert list(ours) == ["steering"]
    assert np.argwhere(ours["steering"]).tolist() == [[1, 0]]
    assert np.argwhere(papers["steering"]).tolist() == [[2, 2]]


def test_corruptions_have_their_stated_strength():
    rng = np.random.default_rng(0)
    grey = np.full((60, 80, 3), 120, np.uint8)
    edge = grey.copy()
    edge[:, 40:] = 220
    assert corrupted(grey, "brightness", 3, rng).mean() == pytest.approx(120 + 76.5, abs=1)
    assert corrupted(grey, "noise", 1, rng).std() == pytest.approx(0.08 * 255, rel=0.03)
    assert np.unique(corrupted(edge, "contrast", 3, rng)).tolist() == [160, 180]
    steepest = np.diff(corrupted(edge, "blur", 3, rng)[0, :, 0].astype(int)).max()
    assert steepest == pytest.approx(100 / (3 * math.sqrt(math.tau)), abs=1)


def test_a_true_map_beats_its_opposite_on_both_scores():
    image = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)

    def detail_in_the_corner(frame):
        return Judgement("forward", 0.0, frame[:8, :8].std() / 80, 0.5)

    true_map = -np.hypot(*np.indices((6, 8)))
    good = insertion_and_deletion(detail_in_the_corner, image, "collision", true_map)
    bad = insertion_and_deletion(detail_in_the_corner, image, "collision", -true_map)
    assert good[0] > 0.7 > 0.3 > bad[0]
    assert good[1] < 0.3 < 0.7 < bad[1]
