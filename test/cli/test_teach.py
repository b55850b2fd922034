"""record, teach, locate and fly as a user types them. Each runs in a process of its own."""

import json
import shutil
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from drone_stack.cli.main import main
from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.core.stage import Inbox
from drone_stack.perception.locator import store
from drone_stack.perception.model_file import Model
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import Recorder

COMMAND = [sys.executable, "-m", "drone_stack.cli.main"]


def run(*arguments):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def places(route, source):
    return [json.loads(line) for line in run("locate", route, source, "--json").stdout.splitlines()]


def without_truth(bag, out):
    recording, inbox = open_recording(bag), Inbox()
    kept = list(recording.topics - {topics.TRUE_ODOMETRY, topics.TRUE_CONTACT})
    recorder = Recorder(out, kept)
    for now, message in recording.messages(kept):
        inbox.put(*message)
        list(recorder.step(now, inbox))
        inbox.mark_read()
    recorder.close()
    return out


def test_an_uneven_lap_is_taught_despite_an_interruption_and_flown_there_and_back(tmp_path):
    world, route = ("--world", "hall", "--seed", 7), tmp_path / "route"
    run("record", "sim", *world, "--uneven", "--out", tmp_path / "lap")
    teach = [
        "teach",
        without_truth(tmp_path / "lap", tmp_path / "blind"),
        "--out",
        route,
        "--samples",
        "600",
    ]
    with subprocess.Popen([*COMMAND, *teach], stderr=subprocess.DEVNULL) as first:
        while (
            not list(tmp_path.glob(".route.teaching/flight 0/route.json")) and first.poll() is None
        ):
            time.sleep(0.1)
        first.send_signal(signal.SIGKILL)
    assert not route.exists()
    resumed = run(*teach)
    assert "keyframes of" not in resumed.stderr and "ready to fly" in resumed.stdout
    assert json.loads((route / "check.json").read_text())["placed_share"] > 0.9
    assert not list(tmp_path.glob(".route*"))
    seen = store.open_route(route).image(9)
    full, int8 = (Model(route / f"locator{kind}.tflite", "locator")(seen) for kind in ("", ".int8"))
    assert 0 < np.abs(full["scores"] - int8["scores"]).max() < 0.1 * full["scores"].max()

    stored = {file.name: file.read_bytes() for file in route.iterdir()}
    mission = shipped("config", "missions/out_and_back.yaml")
    run(
        "fly",
        "sim",
        "--no-ros",
        *world,
        "--route",
        route,
        "--mission",
        mission,
        "--out",
        tmp_path / "run",
    )
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["gates_passed"], summary["contacts"]) == (6, 0)
    assert summary["distance_m"] == pytest.approx(47, abs=7)
    assert stored == {file.name: file.read_bytes() for file in route.iterdir()}


def test_a_second_flight_joins_a_route_and_a_strange_one_does_not(tmp_path):
    run("record", "sim", "--length", 45, "--seed", 8, "--out", tmp_path / "first")
    run(
        "record",
        "sim",
        "--length",
        45,
        "--seed",
        8,
        "--flight",
        3,
        "--weather",
        "rain-fog",
        "--out",
        tmp_path / "second",
    )
    run("record", "sim", "--length", 30, "--seed", 9, "--out", tmp_path / "strange")
    run("teach", tmp_path / "first", "--out", tmp_path / "one", "--samples", 300)
    run(
        "teach",
        tmp_path / "one",
        tmp_path / "second",
        "--init",
        tmp_path / "one",
        "--samples",
        300,
        "--out",
        tmp_path / "two",
    )
    one, two = (store.open_route(tmp_path / name) for name in ("one", "two"))
    added = two.keyframes[two.keyframes["flight"] == 1]
    assert two.places.tobytes() == one.places.tobytes() and len(added) > 0.8 * len(one.places)
    assert (
        np.linalg.norm(added["position"] - one.places["position"][added["place"]], axis=1).max() < 2
    )

    from safetensors.numpy import load_file

    before, after = (load_file(tmp_path / name / store.WEIGHTS) for name in ("one", "two"))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed and all("last" in name for name in changed)
    refused = subprocess.run(
        [*COMMAND, "teach", tmp_path / "one", tmp_path / "strange", "--out", tmp_path / "three"],
        capture_output=True,
        text=True,
    )
    assert "does not follow the first recording" in refused.stderr.splitlines()[-1]
    assert refused.returncode == 1 and not list(tmp_path.glob("*three*"))


def test_the_papers_network_trains_and_exports_at_full_size(tmp_path):
    run("record", "sim", "--length", 15, "--out", tmp_path / "bag")
    run(
        "teach", tmp_path / "bag", "--recipe", "paper", "--samples", 64, "--out", tmp_path / "route"
    )
    assert (tmp_path / "route" / store.NETWORK).stat().st_size > 10_000_000
    model = Model(tmp_path / "route" / store.NETWORK, "locator")
    outputs = model(np.zeros((240, 320, 3), np.uint8))
    assert (model.card.width, model.card.height, outputs["view"].shape) == (224, 224, (1024,))
    assert outputs["scores"].shape == (len(store.open_route(tmp_path / "route").keyframes),)
    assert all(np.isfinite(values).all() for values in outputs.values())


def test_real_footage_by_day_by_night_and_elsewhere(tmp_path, test_data):
    walks, route = test_data / "gardens_point", tmp_path / "route"
    assert "for locate only" in run("teach", walks / "day_left", "--out", route).stdout
    for walk in ("day_right", "night_right"):
        found = places(route, walks / walk)
        assert [place["frame"] for place in found] == [
            f"Image{index:03}.jpg" for index in range(200)
        ]
        assert (
            np.mean(
                [not p["lost"] and abs(p["taught_frame"] - i) <= 2 for i, p in enumerate(found)]
            )
            >= 0.95
        )
    assert (
        np.mean([place["lost"] for place in places(route, test_data / "grief_seasons/season_00")])
        > 0.95
    )

    turned_left = np.roll(cv2.imread(str(walks / "day_left/Image120.jpg")), 32, axis=1)
    cv2.imwrite(str(tmp_path / "photo.png"), turned_left)
    (place,) = places(route, tmp_path / "photo.png")
    assert place["taught_frame"] == 120
    assert place["heading_offset_rad"] == pytest.approx(np.radians(7), abs=0.02)


@pytest.fixture
def bad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "words.mp4").write_text("not a video")
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/route.json").write_text("{")
    (tmp_path / "still").mkdir()
    picture = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    for index in range(5):
        cv2.imwrite(f"still/{index}.png", cv2.resize(picture, (320, 240)))
    shutil.copytree(shipped("models", "demo_route"), "demo")
    return tmp_path


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("teach empty.mcap --out new", "empty.mcap is empty"),
        ("teach words.mp4 --out new", "words.mp4"),
        ("teach missing --out new", "does not exist"),
        ("teach still --out new", "hardly moves"),
        ("teach still --out taken", "already exists"),
        ("teach still --out still --overwrite", "refusing to replace"),
        ("teach still --init still --out new", "not a route"),
        ("teach taken --out new", "cut short"),
        ("locate still still", "not a route"),
        ("locate demo empty.mcap", "is empty"),
        ("record sim --out taken", "already exists"),
        ("record sim --length 1e9 --out new", "length"),
        ("record sim --textures taken --out new", "no photograph"),
        ("record sim --world corridors --out new", "no course"),
        ("record simm --out new", "did you mean 'sim'"),
        ("bench route --method our", "did you mean 'ours'"),
        ("bench route --weather hail", "weather"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(bad, capfd, words, cause):
    before = sorted(bad.rglob("*"))
    with pytest.raises(SystemExit) as stop:
        main(words.split())
    lines = [line for line in capfd.readouterr().err.splitlines() if not line.endswith("%")]
    assert stop.value.code == 1 and len(lines) == 1 and cause in lines[0]
    assert sorted(bad.rglob("*")) == before
