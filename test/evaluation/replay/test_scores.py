"""Scoring reads a replay's numbers from disk, a block at a time."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.evaluation.replay import columns, scores, trajectory
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.replay.log import ReplayLog
from drone_stack.pipeline.replay.plan import make_replay_plan
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.course import Gate

GATES = tuple(Gate(np.array([0.0, side, 0.0]), np.pi * (side > 0), 1.0) for side in (2, -2, 9))


def table(*values):
    return Columns.of(len(values), [np.column_stack(values)])


def circle(times, radius):
    points = radius * np.cos(times), radius * np.sin(times), 0 * times
    return table(times, *points, 0 * times, 0 * times, np.sin(times / 2), np.cos(times / 2))


@pytest.fixture
def scoring(bags, tmp_path):
    """A call that scores so many ticks of circling, with all that can be known of them."""
    plan = make_replay_plan(open_recording(bags.write(bags.circle(0.1))))

    def prepared(ticks):
        log, times = ReplayLog(plan), np.arange(ticks) / 10
        log.start_s, log.duration_s = 0.0, times[-1]
        log.poses[topics.ODOMETRY] = circle(times, 2.1)
        log.frames = table(np.delete(times, [7, 20]), np.arange(ticks - 2))
        log.commands = table(times, *np.random.default_rng(0).normal(size=(8, ticks)))
        log.plotted["lost"] = table(times, (times < 9) & (times % 3 < 1))
        truth = circle(np.arange(2 * ticks) / 20, 2.0)
        known = scores.Known(truth, truth[:126].read()[:, 1:4], GATES, "scale")
        return partial(scores.score_replay, plan, log, known, ticks - 2, tmp_path)

    return prepared


def test_scores_do_not_depend_on_where_blocks_end(scoring, monkeypatch, tmp_path):
    whole, errors = scoring(100)(), (tmp_path / "errors.csv").read_text()
    assert (whole.scores["gates_passed"], whole.scores["frames_dropped"]) == (2, 2)
    assert [event["time_s"] for event in whole.events] == [0, 1, 3, 4, 6, 7]
    for rows in (1, 7):
        monkeypatch.setattr(columns, "BLOCK_ROWS", rows)
        in_blocks = scoring(100)()
        assert in_blocks.scores == pytest.approx(whole.scores, abs=1e-9)
        assert (in_blocks.events, (tmp_path / "errors.csv").read_text()) == (whole.events, errors)


def test_ten_times_the_length_is_scored_in_the_same_memory(scoring, monkeypatch):
    """Each limit is a hundredth of its size, so that 50 s are as long as 80 minutes."""
    for module, limit in [
        *((columns, name) for name in ("BLOCK_ROWS", "SAMPLE_ROWS", "MAX_PLOT_COLUMNS")),
        (scores, "MAX_TRACK_POINTS"),
        (trajectory, "FINE_LENGTH_M"),
    ]:
        monkeypatch.setattr(module, limit, getattr(module, limit) // 100)

    def peak_bytes(score):
        tracemalloc.start()
        try:
            score()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short, long = scoring(500), scoring(5000)
    short()  # its imports and caches are not counted
    assert peak_bytes(long) < 1.1 * peak_bytes(short)


@given(st.integers(1, 20_000), st.integers(2, 50))
def test_samples_keep_both_ends_and_plots_keep_the_peaks(count, most):
    times, values = np.arange(count), np.random.default_rng(count).normal(size=count)
    held = table(times, values)
    sample, plot = held.sample(most), held[:4000].series("", "", 1)
    assert (len(sample), *sample[[0, -1], 0]) == (min(count, most), 0, count - 1)
    assert np.array_equal(sample[:, 1], values[sample[:, 0].astype(int)])
    assert np.ptp(plot.values) == np.ptp(values[:4000])
    assert held.before(most + 0.5) == min(count, most + 1)
