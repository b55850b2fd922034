import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from drone_stack.cli import label_corridors
from drone_stack.cli.main import main
from drone_stack.core import topics
from drone_stack.core.data import Frame
from drone_stack.core.stage import Message
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.navigation.steering.stage import SteeringStage
from drone_stack.perception.denoiser import Denoiser, DenoiserSettings
from drone_stack.pipeline.runner import Runner


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled") / "corridors"
    label_corridors.command(folder, courses=10, frames=30, seed=900)
    return folder


def rows_of(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, words), "--json"])
    assert stop.value.code == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def refusal(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, words)))
    assert stop.value.code == 1
    return capsys.readouterr().err


def test_steer_judges_photos_one_by_one_and_explains_each_head(labelled, tmp_path, capsys):
    images, why = labelled / "acquisition900/images", tmp_path / "why"
    rows = rows_of(capsys, "steer", images, "--explain", why)
    assert [row["frame"] for row in rows] == [f"{index}.jpeg" for index in range(30)]
    assert list(rows[0]) == ["frame", "steering", "yaw_rate", "collision", "blocked"]
    assert rows_of(capsys, "steer", images / "7.jpeg") == [rows[7]]
    for task in ("steering", "collision"):
        assert cv2.imread(str(why / task / "7.jpeg.png")).shape == (240, 320, 3)
    assert "already exists" in refusal(capsys, "steer", images, "--explain", why)


def test_a_blank_frame_is_never_called_free(tmp_path, capsys):
    for level in (0, 128, 255):
        cv2.imwrite(str(tmp_path / f"{level}.png"), np.full((240, 320), level, np.uint8))
    assert [row["blocked"] for row in rows_of(capsys, "steer", tmp_path)] == [True] * 3


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_a_grey_pgm_is_judged_as_the_same_live_frame_is(labelled, tmp_path, capsys, dtype, scale):
    grey = cv2.imread(str(labelled / "acquisition900/images/0.jpeg"), cv2.IMREAD_GRAYSCALE)
    grey = cv2.resize(grey, (324, 244))
    cv2.imwrite(str(tmp_path / "frame.pgm"), grey.astype(dtype) * scale)
    (row,) = rows_of(capsys, "steer", tmp_path / "frame.pgm")
    runner = Runner([Denoiser(DenoiserSettings()), SteeringStage(SteeringSettings())])
    runner.deliver(Message(topics.FRONT_IMAGE, Frame(0.0, np.dstack([grey] * 3))))
    live = dict(runner.tick(0.0))
    assert row["collision"] == pytest.approx(live[topics.COLLISION].value, abs=1e-4)
    assert row["yaw_rate"] == pytest.approx(live[topics.STEERING_ADVICE].yaw_rate, abs=1e-4)


def test_the_manuals_python_gets_the_commands_decision(labelled, tmp_path, capsys, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/steering.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("photo.jpg").write_bytes((labelled / "acquisition900/images/0.jpeg").read_bytes())
    (row,) = rows_of(capsys, "steer", "photo.jpg")
    exec(example, {})
    steering, yaw_rate, blocked = capsys.readouterr().out.split()
    assert (steering, blocked) == (row["steering"], str(row["blocked"]))
    assert float(yaw_rate) == pytest.approx(row["yaw_rate"], abs=1e-4)


def macro_f1(rows, task):
    return next(row["macro_f1"] for row in rows if (row["table"], row["task"]) == ("tasks", task))


def test_the_shipped_model_agrees_with_the_pilot_on_new_courses(labelled, tmp_path, capsys):
    rows = rows_of(capsys, "evaluate", "steering", labelled, "--out", tmp_path / "pictures")
    recalls = {row["class"]: row["recall"] for row in rows if row["table"] == "classes"}
    (scores,) = (row for row in rows if row["table"] == "scores")
    assert min(recalls["left"], recalls["right"]) >= 0.7
    assert recalls["blocked"] > 0.9
    assert scores["collision_auc"] > 0.93
    assert scores["mirror_correlation"] < -0.9
    assert scores["clearance_median_error"] < 0.2
    assert (tmp_path / "pictures/gallery-1.png").exists()
    # Ten courses put steering's about 0.03 from the 0.76 that forty give on these surfaces.
    assert macro_f1(rows, "steering") >= 0.72
    assert macro_f1(rows, "collision") >= 0.8


def test_the_shipped_model_steers_among_unseen_textures(test_data, tmp_path, capsys):
    folder = tmp_path / "corridors"
    label_corridors.command(folder, courses=10, frames=30, seed=1, textures=test_data / "textures")
    rows = rows_of(capsys, "evaluate", "steering", folder)
    recalls = {row["class"]: row["recall"] for row in rows if row["table"] == "classes"}
    assert macro_f1(rows, "steering") >= 0.75
    assert min(recalls["left"], recalls["right"]) >= 0.7


def test_the_sweep_has_every_case_and_saliency_beats_chance(labelled, capsys):
    rows = rows_of(capsys, "evaluate", "steering", labelled, "--limit", 16, "--sweep", "--explain")
    assert len([row for row in rows if row["table"] == "sweep"]) == (1 + 4 * 3) * 2
    ours, chance = (r for r in rows if r["table"] == "explanations" and r["task"] == "collision")
    assert ours["insertion"] - ours["deletion"] > chance["insertion"] - chance["deletion"]


def test_bench_avoid_flies_a_course_to_its_end(capsys):
    (row,) = rows_of(capsys, "bench", "avoid", "--courses", 1, "--seed", 0)
    assert (row["finished"], row["contact"]) == (1, 0)
    assert 0.5 < row["mean_speed"] < 1.6


def test_bad_options_are_named(labelled, tmp_path, capsys):
    assert "speed" in refusal(capsys, "bench", "avoid", "--speed", "nan")
    assert "no .onnx" in refusal(capsys, "bench", "avoid", "--peers", tmp_path)
    assert "no 'test' frames" in refusal(capsys, "evaluate", "steering", labelled, "--part", "test")
    assert ".tflite" in refusal(capsys, "train", "steering", labelled, "--out", tmp_path / "m.pt")
