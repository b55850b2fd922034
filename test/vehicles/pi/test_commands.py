"""Brief flights and the rig, through the commands that users type."""

import json
import math
import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import emulators
import numpy as np
import pytest
from emulators.pi import radio
from emulators.process import COMMAND, emulator

from drone_stack.core import topics
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator

MODULES = Path(emulators.__file__).with_name("pi_modules")
LOW_SEARCH = {"search_height_m": 7, "check_height_m": 7, "commit_height_m": 4}


@contextmanager
def running(folder, settings, *arguments):
    (folder / "mine.yaml").write_text(json.dumps(settings))
    command = [*COMMAND, *map(str, arguments), "--params", folder / "mine.yaml"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_line(stream, words):
    said = []
    while words not in (line := stream.readline()):
        assert line, "".join(said)
        said.append(line)


def test_px4_takes_off_hovers_and_lands_over_ros(tmp_path):
    (tmp_path / "hop.yaml").write_text("steps: [take_off, {hold: 1}, land_here]")
    with emulator("pi", "px4", "--cameras", "front", length=15) as px4:
        settings = {"pi": px4.hello["pi"] | {"takeoff_height_m": 1.0}}
        fly = ("fly", "pi", "--address", px4.hello["address"], "--mission", tmp_path / "hop.yaml")
        with running(tmp_path, settings, *fly, "--out", tmp_path / "run") as flight:
            said = flight.communicate("\n", timeout=120)[1]
    assert flight.returncode == 0, said
    assert px4.score["modes"] == ["OFFBOARD", "LAND"] and not px4.score["armed"]
    heights = [point[3] for point in px4.score["track"]]
    assert max(heights) - heights[0] > 0.7 and px4.score["landed_on"]
    assert topics.FRONT_IMAGE in open_recording(tmp_path / "run" / "flight").topics


def test_a_pilot_hands_ardupilot_over_and_it_lands_clear_of_a_walker(tmp_path):
    options = ("--cameras", "down", "--by-walker")
    with emulator("pi", "ardupilot", *options, length=15, walkers=1) as copter:
        hello = copter.hello
        settings = {"pi": hello["pi"], "landing_zone": LOW_SEARCH}
        radio(hello, climb_to=7)
        fly = ("fly", "pi", "--address", hello["address"], "--no-ros", "--out", tmp_path / "run")
        with running(tmp_path, settings, *fly) as flight:
            await_line(flight.stderr, "piloted")
            while radio(hello)["from_goal_m"] > 0.5:
                time.sleep(0.1)
            assert radio(hello, switch="GUIDED")["commands"] == []
            said = flight.communicate(timeout=180)[1]
    assert flight.returncode == 0, said
    assert copter.score["landed_on"] == "paved" and not copter.score["contacts"]
    assert 2.5 < copter.score["nearest_walker_m"] < 30


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """Settings for the fake camera module and I2C bus, 10 m above the village."""
    with closing(Simulator(Scenario(length=15, walkers=1))) as simulator:
        simulator.place(simulator.world.movers[0].place(0)[0] + np.array([0, 0, 10]), 0, True)
        simulator.advance(0.0, ("down",))
        picture = dict(simulator.advance(0.1, ()))[topics.DOWN_IMAGE].image
    cv2.imwrite(str(tmp_path / "ground.png"), picture[..., ::-1])
    monkeypatch.setenv("PICAMERA_PICTURE", str(tmp_path / "ground.png"))
    monkeypatch.setenv("PYTHONPATH", str(MODULES), prepend=os.pathsep)
    return {"pi": {"down_fov_deg": 90}}


def test_landing_zone_pi_measures_with_the_imu_s_tilt(rig, tmp_path):
    rig["pi"]["imu_pitch_deg"] = 15  # the chip lies level, so the nose is up by that much
    options = ("--height", 10, "--json", "--out", tmp_path / "seen")
    with running(tmp_path, rig, "landing-zone", "pi", *options) as command:
        zone = [json.loads(command.stdout.readline()) for _ in range(2)][-1]["zone"]
        command.send_signal(signal.SIGINT)
        said = command.communicate(timeout=30)[1]
    assert command.returncode == 0 and said.count("not calibrated") == 1
    ahead = math.atan((119.5 - zone["y"]) / 160) + math.radians(15)
    assert zone["x_m"] == pytest.approx(10 * math.tan(ahead), abs=0.2)
    assert cv2.imread(str(tmp_path / "seen" / "overlays" / "000000.png")).shape == (240, 320, 3)


def test_without_an_autopilot_fly_pi_records_zones_and_overlays(rig, tmp_path):
    rig["landing_zone"] = {"rig_height_m": 10}
    with running(tmp_path, rig, "fly", "pi", "--no-ros", "--out", tmp_path / "run") as command:
        await_line(command.stderr, "zone at pixel")
        time.sleep(0.5)
        command.send_signal(signal.SIGINT)
        said = command.communicate(timeout=60)[1]
    assert command.returncode == 0, said
    bag = open_recording(tmp_path / "run" / "flight")
    assert {topics.IMU, topics.LANDING_ZONE, topics.LANDING_OVERLAY} <= bag.topics
