"""Flights of the real stages in the simulator, replayed."""

import json

import mcap.reader
import pytest
from rosbags.highlevel import AnyReader

from drone_stack.core.signals import Stop
from drone_stack.evaluation.run import finish_run
from drone_stack.pipeline.flight import fly_in_process
from drone_stack.pipeline.plan import make_plan

SAME_IN_EVERY_REPLAY = ("summary.json", "frames.csv", "estimate.tum", "flight/flight_0.mcap")


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    """The start of the shipped route in noisy weather, until someone asks it to land.

    It is replayed four times, so its search is brief: test/nodes/test_flight.py has a long one.
    """
    folder = tmp_path_factory.mktemp("flown")
    (params := folder / "brief.yaml").write_text("mission: {divert_s: 3}")
    plan = make_plan("sim", folder / "run", params=params, weather="rain-fog", wind=5.0)
    stop = Stop()
    with plan.folder_kept_once_flown():
        fly_in_process(plan, lambda now, _: now >= 6 and stop.set(), stop)
    finish_run(plan)
    return plan.out


def test_a_replay_repeats_the_flight_and_itself(flight, replay):
    first = replay(flight, "--against", flight, "--require", "changed_ticks==0")
    assert first.status == 0
    assert first.scores["pilot_velocity_max"] < 1e-6
    assert 0 < first.scores["off_route_error_rms_m"] < 0.5
    assert first.scores["changed_scores"] == []
    assert first.scores["events"] == json.loads((flight / "summary.json").read_text())["events"]
    assert max(float(row["vx"]) for row in first.rows) > 2

    second = replay(flight, "--against", flight, out="again")
    for name in SAME_IN_EVERY_REPLAY:
        assert (first.out / name).read_bytes() == (second.out / name).read_bytes(), name

    with (first.out / "flight/flight_0.mcap").open("rb") as file:
        count = sum(1 for _ in mcap.reader.make_reader(file).iter_messages())
    with AnyReader([first.out / "flight"]) as bag:
        assert sum(bool(bag.deserialize(raw, c.msgtype)) for c, _, raw in bag.messages()) == count


def test_a_changed_setting_shows_what_it_changes_and_where(flight, replay, tmp_path):
    (params := tmp_path / "slow.yaml").write_text("guidance: {speed: 1.0}")
    result = replay(flight, "--params", params, "--against", flight, "--require", "changed_ticks=0")
    assert result.status == 3
    assert [change["name"] for change in result.scores["changed_choices"]] == ["guidance.speed"]
    (change,) = result.scores["changes"]
    following = next(e["time_s"] for e in result.scores["events"] if e["state"] == "following")
    assert (change["result"], change["column"]) == ("command", "vx")
    assert following <= change["from_s"] < 6
    assert change["after"] < 1.5 < change["before"]


def test_the_live_nodes_answer_alike_and_apart_from_any_vehicle(flight, replay, monkeypatch):
    from drone_stack.nodes import replay as over_ros

    class Watched(over_ros.Conductor):
        def tick(self, now):
            commands.update(tuple(node.process.args) for node in self.nodes.values())
            return super().tick(now)

    commands = set()
    monkeypatch.setattr(over_ros, "Conductor", Watched)
    monkeypatch.setenv("ROS_NAMESPACE", "my_drone")
    monkeypatch.setenv("DRONE_STACK_NETWORK", "loopback")
    result = replay(flight, "--ros", "--against", flight)
    assert (result.status, result.scores["changed_ticks"]) == (0, 0)
    assert commands
    assert all("__ns:=/replay" in command for command in commands)


def test_a_replay_never_replaces_its_own_inputs(flight, replay):
    assert "not written by this command" in replay(flight, "--overwrite", out=flight).errors
    assert (flight / "plan.json").exists()
