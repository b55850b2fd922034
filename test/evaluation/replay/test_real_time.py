"""A flight as a real vehicle records it: times since 1970, uneven ticks, a wait and no truth."""

import json
import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from drone_stack.core import data, topics
from drone_stack.core.stage import Message
from drone_stack.learning.locator.survey import survey_of
from drone_stack.pipeline.graph import RECORDED, build_stage
from drone_stack.pipeline.plan import make_plan
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import Recorder

START_S, WAIT_S, FLYING_S = 1_800_000_000.0, 4.0, 3.0


def sensed(bags, since, now):
    """It is carried to the pad at 1 m/s, and flies on at 2 m/s."""
    flying = now - START_S > WAIT_S
    yield Message(topics.VEHICLE_STATUS, data.Status(now, "flying" if flying else "landed"))
    for stamp in np.linspace(since, now, 5)[1:].round(6):
        x = stamp - START_S + max(stamp - START_S - WAIT_S, 0)
        odometry = data.Odometry(stamp, np.array([x, 0, 0]), np.eye(3), np.zeros(3))
        yield Message(topics.ODOMETRY, odometry)
    frame = bags.frame(round(now * 1000))
    yield Message(topics.FRONT_IMAGE, replace(frame, stamp=round(now - 0.15, 6)))


@pytest.fixture
def run(tmp_path, bags):
    """Its ticks fall just before and just after the tenths of a second."""
    plan = make_plan("sim", tmp_path / "run")
    stages = [build_stage(name, plan) for name in ("denoiser", "steering")]
    ticks = np.arange(0, WAIT_S + FLYING_S, 0.1)
    ticks = (START_S + ticks + np.random.default_rng(0).uniform(-0.01, 0.01, len(ticks))).round(6)
    with closing(Runner([*stages, Recorder(plan.bag, RECORDED, exact=True)])) as runner:
        for since, now in zip(ticks.tolist(), ticks[1:].tolist(), strict=False):
            for message in sensed(bags, since, now):
                runner.deliver(message)
            runner.tick(now)
    for name in ("summary.json", "replay.json"):
        (plan.out / name).write_text("{}")
    return plan.out


def test_its_replay_keeps_its_ticks_and_repeats_it(run, replay):
    result = replay(run, "--against", run)
    assert result.scores["frames_played"] == result.scores["frames"] == 69
    assert (result.scores["changed_ticks"], result.scores["notices"]) == (0, [])
    assert result.scores["duration_s"] == pytest.approx(6.8, abs=0.03)
    page = (result.out / "report.html").read_text()
    shown = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page, re.S)[1])
    assert abs(shown["videoStart"]) < 0.3 and shown["duration"] < 7
    assert all(-0.2 < row[0] < 7 for row in shown["maps"][0]["track"])


def test_being_carried_to_the_pad_is_no_part_of_the_route(run):
    survey = survey_of(open_recording(run), keyframe_interval_s=0.5)
    assert survey.start - START_S == pytest.approx(WAIT_S, abs=0.2)
    assert survey.cruise == pytest.approx(2)
