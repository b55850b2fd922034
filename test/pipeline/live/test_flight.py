"""Flights in real time, by the commands that users type, with a vehicle from another package."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from emulators.gamepad import AXIS, RIGHT_Y, A, B, event, press
from emulators.process import COMMAND
from emulators.toy import calls

from drone_stack.core import topics
from drone_stack.recordings.reader import open_recording

PATIENCE_S = 60


class Flight:
    def __init__(self, folder):
        self.folder, self.log, self.out = folder, folder / "calls", folder / "run"
        package = folder / "toy-1.dist-info"
        package.mkdir()
        (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[drone_stack.vehicles]\ntoy = emulators.toy:Toy")
        (folder / "stay.yaml").write_text("steps: [take_off, hold: 300, land_here]")
        self.process = None

    def start(self, *arguments, keys=b"\n", **environment):
        paths = os.pathsep.join(map(str, [self.folder, Path(__file__).parents[2]]))
        self.process = subprocess.Popen(
            [*COMMAND, arguments[0], "toy", "--address", self.log, *arguments[1:]],
            env=os.environ | {"PYTHONPATH": paths} | environment,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self.type(keys)

    def fly(self, *options, **environment):
        self.start("fly", "--mission", "stay.yaml", "--out", self.out, *options, **environment)
        self.wait_for("move")

    def type(self, keys):
        self.process.stdin.write(keys)

    def wait_for(self, wanted, speed=None, after=0.0):
        """The first such call: its time and its process."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            for at, pid, call, asked in calls(self.log):
                if call == wanted and at > after and speed in (None, asked):
                    return at, pid
            time.sleep(0.02)
        raise AssertionError(f"no {wanted} in {calls(self.log)}")

    def end(self):
        said = self.process.communicate(timeout=PATIENCE_S)[0].decode()
        assert "Traceback" not in said, said
        return said

    @property
    def modes(self):
        return [call for _, _, call, _ in calls(self.log) if call != "move"]

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())


@pytest.fixture
def flight(tmp_path):
    flight = Flight(tmp_path)
    yield flight
    if flight.process:
        flight.process.kill()


def test_it_waits_for_enter_yields_to_the_keys_and_lands_on_l(flight):
    flight.start("fly", "--mission", "stay.yaml", "--out", flight.out, keys=b"")
    assert any(b"waiting" in line for line in flight.process.stdout)
    assert flight.modes == ["connect"]
    flight.type(b"\n")
    flight.wait_for("move")
    time.sleep(0.5)
    flight.type(b"w")
    pushed, _ = flight.wait_for("move", speed=1.0)
    flight.wait_for("move", speed=0.0, after=pushed + 0.5)
    flight.type(b"l")
    flight.end()
    assert flight.modes == ["connect", "takeoff", "land", "close"]
    assert "piloted" in [event["state"] for event in flight.summary["events"]]
    assert flight.summary["duration_s"] < PATIENCE_S


@pytest.mark.parametrize(
    ("number", "ros"), [(signal.SIGINT, "--ros"), (signal.SIGTERM, "--no-ros")]
)
def test_a_stop_signal_lands_before_the_command_exits(flight, number, ros):
    flight.fly(ros, TOY_LANDING_S="2")
    flight.process.send_signal(number)
    flight.end()
    assert flight.wait_for("close")[0] - flight.wait_for("land")[0] > 2
    assert (flight.summary["outcome"], flight.process.returncode) == ("aborted", 3)


@pytest.mark.parametrize(
    ("number", "ros"), [(signal.SIGKILL, "--ros"), (signal.SIGSTOP, "--no-ros")]
)
def test_a_dead_or_frozen_driver_is_restarted_and_lands(flight, number, ros):
    flight.fly(ros)
    _, first = flight.wait_for("move")
    os.kill(first, number)
    assert "restarting" in flight.end()
    assert flight.wait_for("land")[1] != first
    assert flight.modes == ["connect", "takeoff", "connect", "land", "close"]
    assert flight.summary["outcome"] == "aborted"


@pytest.mark.parametrize(
    ("number", "ros"), [(signal.SIGKILL, "--ros"), (signal.SIGSTOP, "--no-ros")]
)
def test_the_vehicle_lands_without_the_command(flight, number, ros):
    flight.fly(ros)
    time.sleep(1)
    flight.process.send_signal(number)
    flight.wait_for("land")
    flight.process.kill()
    flight.end()
    flight.wait_for("close")
    assert list(open_recording(flight.out / "flight").messages([topics.ODOMETRY]))


def test_a_stop_signal_to_a_vehicle_that_is_connecting_prevents_the_take_off(flight):
    arguments = ("--mission", "stay.yaml", "--out", flight.out, "--no-ros")
    flight.start("fly", *arguments, TOY_CONNECTING_S="0.7")
    os.kill(flight.wait_for("connect")[1], signal.SIGTERM)
    assert "told to stop" in flight.end()
    assert flight.modes == ["connect", "close"] and not flight.out.exists()


def test_the_emergency_key_cuts_the_motors(flight):
    flight.fly("--no-ros")
    flight.type(b"!")
    flight.end()
    assert flight.summary["outcome"] == "crashed"
    assert set(flight.modes) == {"connect", "takeoff", "cut", "close"}


def test_a_refusal_is_quoted_and_leaves_nothing(flight):
    arguments = ("--mission", "stay.yaml", "--out", flight.out, "--no-ros")
    flight.start("fly", *arguments, TOY_OBJECTION="its battery is at 8%")
    assert flight.end().endswith("error: the vehicle cannot take off: its battery is at 8%\n")
    assert flight.modes == ["connect", "close"]
    assert not flight.out.exists()


def test_a_landing_search_needs_a_down_camera(flight):
    flight.start("fly", "--out", flight.out, "--no-ros")
    assert flight.end().startswith("error: this toy has no down camera")
    assert flight.modes == ["connect", "close"]


def test_record_follows_a_gamepad_and_ends_on_the_ground(flight):
    os.mkfifo(pad := flight.folder / "js0")
    flight.start("record", "--gamepad", pad, "--out", flight.out, "--no-ros", keys=b"")
    with pad.open("wb", buffering=0) as hands:
        flight.wait_for("connect")
        hands.write(press(A))
        flight.wait_for("move")
        hands.write(event(AXIS, RIGHT_Y, -32767))
        pushed, _ = flight.wait_for("move", speed=1.0)
        hands.write(event(AXIS, RIGHT_Y, 0))
        flight.wait_for("move", speed=0.0, after=pushed)
        hands.write(press(B))
        assert "s recorded" in flight.end()
    sticks = open_recording(flight.out).messages([topics.TELEOP_COMMAND])
    assert {message.datum.velocity[0] for _, message in sticks} == {0.0, 1.0}
    assert flight.modes == ["connect", "takeoff", "land", "close"]


@pytest.mark.parametrize(("objection", "status"), [("", 0), ("no velocity estimate", 1)])
def test_doctor_reports_the_sensors_and_never_takes_off(flight, objection, status):
    flight.start("doctor", TOY_OBJECTION=objection)
    said = flight.end()
    assert "Hz, 90%" in said and objection in said
    assert (flight.process.returncode, flight.modes) == (status, ["connect", "close"])
