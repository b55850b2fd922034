import json

import cv2
import numpy as np
import pytest

from drone_stack.cli import label_corridors
from drone_stack.cli.main import main


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled") / "corridors"
    label_corridors.command(folder, courses=4, frames=30, seed=900)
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


def test_the_shipped_model_agrees_with_the_pilot_on_new_courses(labelled, tmp_path, capsys):
    rows = rows_of(capsys, "evaluate", "steering", labelled, "--out", tmp_path / "pictures")
    recalls = {row["class"]: row["recall"] for row in rows if row["table"] == "classes"}
    (scores,) = (row for row in rows if row["table"] == "scores")
    assert min(recalls["left"], recalls["right"]) > 0.55  # chance is a third
    assert recalls["blocked"] > 0.9
    assert scores["collision_auc"] > 0.93
    assert scores["mirror_correlation"] < -0.9
    assert scores["clearance_median_error"] < 0.2
    assert (tmp_path / "pictures/gallery-1.png").exists()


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
