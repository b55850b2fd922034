"""Files that a release has written. Never rewrite them: every later release must open them."""

import json
from collections import Counter
from pathlib import Path

import pytest

from drone_stack.cli.main import main
from drone_stack.navigation.mission.steps import load_mission
from drone_stack.perception.locator.store import open_flyable_route
from drone_stack.recordings.reader import open_recording
from drone_stack.vehicles.pi.imu.bias import Bias
from drone_stack.vehicles.tello.traits import Traits

STORED = Path(__file__).with_name("version_1")


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*map(str, arguments), "--json"])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def keyframes(tmp_path):
    for index, jpeg in enumerate(open_flyable_route(STORED / "route").jpegs):
        (tmp_path / f"{index}.jpg").write_bytes(jpeg)
    return tmp_path


def test_a_route_places_its_own_keyframes(printed, keyframes):
    route = open_flyable_route(STORED / "route")
    assert (len(route.keyframes), route.spacing_m) == (11, pytest.approx(1.3179, abs=1e-4))
    progress = [row["progress"] for row in printed("locate", STORED / "route", keyframes)]
    placed = [1, 2, 3, 4, 5, 6, 7, 10]  # by the release that taught it
    assert [progress[n] for n in placed] == pytest.approx([n / 10 for n in placed], abs=0.06)


def test_models_answer_as_they_did(printed, keyframes):
    (steering,) = printed("steer", keyframes / "8.jpg", "--model", STORED / "steering.tflite")
    assert (steering["steering"], steering["blocked"]) == ("right", True)
    assert steering["collision"] == pytest.approx(0.518, abs=0.005)
    (landing,) = printed("landing-zone", keyframes / "8.jpg", "--model", STORED / "landing.tflite")
    assert landing["zone"]["radius_px"] == pytest.approx(90, abs=5)


def test_a_mission_has_its_steps():
    steps = [(step.action, step.seconds) for step in load_mission(STORED / "mission.yaml").steps]
    assert steps == [("take_off", None), ("hold", 0.5), ("land_here", None)]


def test_a_recording_is_whole():
    recording = open_recording(STORED / "run")
    counts = Counter(message.topic.name for _, message in recording.messages())
    assert (counts.total(), counts["camera/front/image_raw"], counts["odom"]) == (406, 33, 66)
    assert not recording.notices


def test_a_run_replays_with_its_own_plan(printed, tmp_path):
    (scores,) = printed("replay", STORED / "run", "--out", tmp_path / "again")
    flown = json.loads((STORED / "run" / "summary.json").read_text())
    assert (scores["outcome"], scores["duration_s"]) == (flown["outcome"], flown["duration_s"])
    assert scores["pilot_ticks"] == 34


def test_calibrations_keep_their_values():
    tello = Traits.read(STORED / "tello_calibration.yaml")
    assert (tello.video_delay_s, tello.velocity_signs) == (0.25, (-1, 1, 1))
    assert Bias.read(STORED / "mpu6050.yaml").gyro == (0.01, -0.02, 0.003)
