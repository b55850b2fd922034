"""Brief flights and the rig, through the commands that users type."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import emulators
from emulators.pi import radio
from emulators.process import COMMAND, emulator

from drone_stack.core import topics
from drone_stack.recordings.reader import open_recording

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
