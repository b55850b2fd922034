"""The real stages, in the simulator."""

import filecmp
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from drone_stack.core import topics
from drone_stack.core.signals import Stop
from drone_stack.evaluation.flight_log import FlightLog
from drone_stack.evaluation.replay.results import command_values
from drone_stack.nodes.flight import fly_over_ros
from drone_stack.pipeline.flight import fly_in_process
from drone_stack.pipeline.graph import ORDER
from drone_stack.pipeline.plan import make_plan
from drone_stack.pipeline.replay.plan import make_replay_plan
from drone_stack.pipeline.replay.player import Player
from drone_stack.pipeline.replay.stages import replay_in_process
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import STORAGE_FILE

MCAP_END = b"\x89MCAP0\r\n"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def bag_is_closed(run):
    (file,) = (run / "flight").glob("*.mcap")
    return file.read_bytes().endswith(MCAP_END)


class SeenEnoughError(Exception):
    pass


def searching_flight(fly, out):
    """It is asked to land where no zone is wide enough, and is cut off after 21 s of searching."""
    (params := out.with_suffix(".yaml")).write_text("landing_zone: {radius_m: 15}")
    plan, stop, searched_at = make_plan("sim", out, params=params, wind=5.0), Stop(), []

    def watch(now, message):
        if now >= 7:
            stop.set()
        if message.topic is topics.MISSION_STATE and message.datum.state == "diverting":
            searched_at.append(now)
        if searched_at and now - searched_at[0] > 21:
            raise SeenEnoughError

    with plan.folder_kept_once_flown(), suppress(SeenEnoughError):
        fly(plan, watch, stop)
    return plan


def test_ros_one_process_and_a_replay_agree_through_a_long_landing_search(tmp_path):
    """A search magnifies a range's last digits into metres, so nothing may differ at all."""
    over_ros = searching_flight(fly_over_ros, tmp_path / "ros")
    plan = searching_flight(fly_in_process, tmp_path / "plain")
    log = FlightLog.of_bag(plan.bag)
    assert np.linalg.norm(log.followed[-1, 1:] - log.followed[0, 1:]) > 10
    assert np.ptp(log.during(["diverting"], log.truth)[:, 0]) > 20
    assert filecmp.cmp(over_ros.bag / STORAGE_FILE, plan.bag / STORAGE_FILE, shallow=False)

    replay = make_replay_plan(open_recording(plan.out))
    for tick in replay_in_process(replay, Player(replay.recording, replay.played)):
        flown, replayed = (dict(sent)[topics.COMMAND] for sent in (tick.recorded, tick.sent))
        assert command_values(replayed) == pytest.approx(command_values(flown), abs=1e-9)
    assert tick.now == log.duration_s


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
