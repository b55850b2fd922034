"""The real stages, in the simulator."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from drone_stack.core import topics
from drone_stack.core.signals import Stop
from drone_stack.nodes.flight import fly_over_ros
from drone_stack.pipeline.flight import fly_in_process
from drone_stack.pipeline.graph import ORDER
from drone_stack.pipeline.plan import make_plan
from drone_stack.recordings.reader import open_recording

MCAP_END = b"\x89MCAP0\r\n"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def bag_is_closed(run):
    (file,) = (run / "flight").glob("*.mcap")
    return file.read_bytes().endswith(MCAP_END)


def fly_until(seconds, fly, out):
    (params := out.with_suffix(".yaml")).write_text("mission: {divert_s: 3}")
    plan, stop = make_plan("sim", out, params=params, weather="rain-fog", wind=5.0), Stop()
    fly(plan, lambda now, _: now >= seconds and stop.set(), stop)
    bag = open_recording(plan.bag)
    logged = [topic for topic in bag.topics if "image" not in topic.name]
    arrivals = sorted((now, m.topic.name, m.datum.stamp) for now, m in bag.messages(logged))
    track = np.array([m.datum.position for _, m in bag.messages([topics.TRUE_ODOMETRY])])
    return arrivals, track


def test_ros_flies_the_flight_that_one_process_flies(tmp_path):
    arrivals, track = fly_until(7.0, fly_over_ros, tmp_path / "ros")
    expected_arrivals, expected_track = fly_until(7.0, fly_in_process, tmp_path / "plain")
    assert np.linalg.norm(track[-1] - track[0]) > 10
    assert arrivals == expected_arrivals
    np.testing.assert_allclose(track, expected_track, atol=1e-6)


@contextmanager
def airborne(out):
    """`fly sim` once it has taken off, and its nodes. None of them may outlive it."""
    mission = out.with_suffix(".yaml")
    mission.write_text("steps: [take_off, hold: 600, land_here]")
    command = [sys.executable, "-m", "drone_stack.cli.main", "fly", "sim", "--out", out]
    command += ["--mission", mission, "--length", "15"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as flight:
        nodes = {}
        try:
            assert any("taking_off" in line for line in flight.stderr)
            flight.stderr.readline()
            for child in psutil.Process(flight.pid).children(recursive=True):
                nodes[child.cmdline()[0].split()[0]] = child
            assert len(nodes.keys() - set(ORDER)) == 1  # their parent
            yield flight, nodes
            assert "Traceback" not in flight.stderr.read()  # which ends when the last node does
        finally:
            flight.kill()


def states(run):
    summary = json.loads((run / "summary.json").read_text())
    return summary["outcome"], summary["contacts"], [event["state"] for event in summary["events"]]


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM to a node"])
def test_a_signal_lands_and_leaves_a_bag_and_a_report(run, how):
    with airborne(run) as (flight, nodes):
        if how == "Ctrl-C":
            os.killpg(flight.pid, signal.SIGINT)
        else:
            nodes["vehicle"].terminate()
        flight.wait(120)
        assert not [node for node in nodes.values() if node.is_running()]
    outcome, contacts, events = states(run)
    assert (outcome, contacts, events[-2]) == ("aborted", 0, "landing")
    assert bag_is_closed(run)
    assert (run / "report.html").exists()


def test_the_vehicle_lands_by_itself_when_the_mission_dies(run):
    with airborne(run) as (flight, nodes):
        nodes["mission"].kill()
        flight.wait(120)
    *_, (_, last) = open_recording(run / "flight").messages([topics.VEHICLE_STATUS])
    assert last.datum.state == "landed"
    assert states(run)[:2] == ("aborted", 0)


def test_the_nodes_close_the_bag_and_exit_when_the_command_is_killed(run):
    with airborne(run) as (flight, _):
        flight.kill()
    assert bag_is_closed(run)
