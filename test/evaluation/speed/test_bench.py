import itertools
import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.progress import silent
from drone_stack.evaluation.speed import pipelines
from drone_stack.evaluation.speed.bench import Bench
from drone_stack.evaluation.speed.cruise import Cruise
from drone_stack.evaluation.speed.playback import (
    SAMPLES,
    Playback,
    read_latencies,
    write_cruise,
)
from drone_stack.evaluation.speed.timing import PARTS, Effort, time_pipeline
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.pipeline.live.crew import InProcess

WITHOUT_EXTRAS = """
import sys
from importlib import import_module
from importlib.machinery import PathFinder
absent, find = ("torch", "timm", "mujoco", "rclpy", "onnx", "onnxruntime"), PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name in absent else find(name, *where)
import_module("drone_stack.evaluation.speed.bench").SIZES = ((320, 240),)
import_module("drone_stack.cli.main").main(sys.argv[1:])
"""


def test_time_goes_to_the_part_that_spent_it():
    judge = SteeringModel()

    def clean(image):
        time.sleep(0.02)
        return image

    def finish(image, moment):
        judge(image)
        time.sleep(0.05)

    moments = itertools.repeat(next(Cruise().ahead()))
    row = time_pipeline(pipelines.Pipeline(moments, finish, clean), Effort(3, 60))
    assert (row["frames"], row["found"]) == (3, 0)
    assert row["preprocess_ms"] >= 20 and row["postprocess_ms"] >= 50 and row["infer_ms"] > 0
    assert row["p99_ms"] >= row["p50_ms"] >= 70


def test_the_cruise_is_one_that_the_locator_holds_and_no_other_is():
    ours = pipelines.OURS["locator"](Cruise(), 1)
    assert time_pipeline(ours, Effort(30, 60))["found"] == 1
    ours = pipelines.OURS["locator"](Cruise(), 1)
    assert time_pipeline(replace(ours, moments=Cruise().below()), Effort(5, 60))["found"] == 0


def test_playback_times_each_frame_once_and_shuttles_without_a_leap(tmp_path):
    write_cruise(tmp_path, 3)
    now = 0.0
    vehicle = Playback(tmp_path, 40, lambda: now + 0.007)
    vehicle.takeoff()
    track = []
    while vehicle.status == "flying":
        now += 0.1
        track += [datum for topic, datum in vehicle.sense(now) if topic is topics.ODOMETRY]
        for _ in range(2):
            vehicle.move(Command(now, np.array([1.0, 0, 0])))
    vehicle.close()
    assert read_latencies(tmp_path) == pytest.approx([0.007] * (len(track) // SAMPLES))
    steps = np.diff([odometry.position for odometry in track], axis=0)
    moved = [0.02 * odometry.attitude @ odometry.velocity for odometry in track[1:]]
    np.testing.assert_allclose(steps, moved, atol=1e-9)
    assert (steps @ steps[10]).min() < 0


def test_it_runs_without_any_extra_and_says_what_it_skips(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "peer.onnx").touch()
    arguments = ["bench", "speed", "--only", "stages", "--quick", "--json", "--peers", tmp_path]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    rows = {(row["stage"], row["method"]): row for row in rows if row["threads"] == 1}
    assert set(rows) == {*((stage, "ours") for stage in pipelines.OURS), ("denoiser", "paper")}
    for row in rows.values():
        assert (row["width"], row["height"], row["found"]) == (320, 240, 1)
        assert 0 < max(row[part] for part in PARTS) <= row["p50_ms"] <= row["p99_ms"]
    assert rows["denoiser", "ours"]["speed_up"] > 1
    assert rows["steering", "ours"]["command_p99_ms"] > 0
    for left_out in ("over ROS", "paper's locator", "paper's steering", "paper's landing", "peers"):
        assert left_out in done.stderr


def test_the_graph_flies_the_cruise_and_each_process_is_counted():
    skipped = []
    rows = Bench(silent, skipped.append, Effort(1, 1), 1).graphs({"no-ros": InProcess}, 1.0)
    assert not skipped
    (row,) = rows
    assert row["following"] > 0 and row["frames"] > 0 and 0 < row["p50_ms"] <= row["p99_ms"]
    assert [node["node"] for node in row["nodes"]] == ["command", "vehicle"]
    assert row["cpu_percent"] > 0
    assert 20 < row["pss_mb"] == pytest.approx(sum(node["pss_mb"] for node in row["nodes"]))
