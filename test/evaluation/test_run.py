import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from drone_stack.cli.main import main
from drone_stack.core import topics
from drone_stack.core.data import Odometry, Status
from drone_stack.core.files import shipped
from drone_stack.core.stage import Message
from drone_stack.evaluation.route import in_airsim
from drone_stack.evaluation.run import finish_run
from drone_stack.learning.locator.survey import survey_of
from drone_stack.learning.locator.true_track import keep_truth
from drone_stack.navigation.mission.steps import Mission
from drone_stack.pipeline.runner import Runner
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import Recorder

EPOCH_S = 1_800_000_000.0
GATES = "x,y,z,yaw_deg,opening_m\n5,0,2,0,2\n10,0,2,0,2\n15,0,2,0,2\n"


def write_flight(bag, left_m=0.0, truth=True, contact_at_s=None, length_m=20):
    """Up for 2 s, along x at 2 m/s, then 8 m to the side to land."""
    sent = [topics.ODOMETRY, topics.MISSION_STATE, topics.TRUE_ODOMETRY, topics.TRUE_CONTACT]
    runner, end_s = Runner([Recorder(bag, sent if truth else sent[:2])]), 2 + length_m / 2
    for t in np.arange(round(10 * end_s) + 21) / 10:
        now, after = EPOCH_S + t, max(t - end_s, 0) * (left_m != 0)
        position = np.array([np.clip(2 * (t - 2), 0, length_m), left_m + 4 * after, min(t, 2)])
        states = ["taking_off", "following", "landing_safely", "completed"]
        state = states[np.searchsorted([2, end_s, end_s + 2], t, "right")]
        runner.deliver(Message(topics.MISSION_STATE, Status(now, state)))
        for topic in (topics.ODOMETRY, topics.TRUE_ODOMETRY):
            runner.deliver(Message(topic, Odometry(now, position, np.eye(3), np.zeros(3))))
        if t == contact_at_s:
            runner.deliver(Message(topics.TRUE_CONTACT, Status(now, "contact", "Cube_7")))
        runner.tick(now)
    runner.close()


def scored(out, route=None, **flight):
    write_flight(out / "flight", **flight)
    mission = Mission.of("take_off", "follow_route", "land_safely")
    plan = SimpleNamespace(vehicle="airsim", out=out, bag=out / "flight", route=route)
    return finish_run(SimpleNamespace(**vars(plan), mission=mission, shadow=False))


@pytest.fixture
def route(tmp_path):
    write_flight(tmp_path / "taught")
    (tmp_path / "route").mkdir()
    taught = open_recording(tmp_path / "taught")
    keep_truth(taught, survey_of(taught, 0.5), tmp_path / "route")
    return tmp_path / "route"


def test_without_truth_times_count_from_the_start_and_nothing_is_claimed(tmp_path, route):
    summary = scored(tmp_path / "run", route, truth=False)
    assert summary.keys() == {"version", "outcome", "duration_s", "distance_m", "events"}
    assert (summary["duration_s"], summary["distance_m"]) == (14, 22)
    assert [event["time_s"] for event in summary["events"]] == [0, 2, 12, 14]
    assert '"duration": 14.0' in (tmp_path / "run/report.html").read_text()


def test_path_errors_leave_out_the_take_off_and_the_way_to_the_landing(tmp_path, route):
    summary = scored(tmp_path / "run", route, left_m=0.6)
    assert summary["cross_track_rms_m"] == pytest.approx(0.6, abs=0.01)
    assert summary["hausdorff_m"] == pytest.approx(0.6, abs=0.04)
    assert (summary["contacts"], summary["mean_speed"]) == (0, 2)
    assert "gates_total" not in summary


def test_a_flight_that_stops_short_is_as_far_off_as_what_it_left(tmp_path, route):
    assert scored(tmp_path / "run", route, length_m=12)["hausdorff_m"] == pytest.approx(8, abs=0.1)


def test_a_gate_from_the_users_file_is_missed_if_touched(tmp_path, route):
    (route / "gates.csv").write_text(GATES)
    summary = scored(tmp_path / "run", route, left_m=0.6, contact_at_s=7)
    assert [summary[key] for key in ("gates_passed", "gates_total", "contacts")] == [2, 3, 1]


def test_a_bad_gates_file_costs_the_score_and_not_the_report(tmp_path, route):
    (route / "gates.csv").write_text("x,y\n1,2\n")
    scored(tmp_path / "run", route)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert "gates.csv has no header" in summary["notices"][0] and "hausdorff_m" not in summary


def test_teaching_a_route_anew_keeps_its_truth_and_gates(tmp_path, route):
    (route / "gates.csv").write_text(GATES)
    keep_truth(route, None, tmp_path)
    for name in ("truth.tum", "gates.csv"):
        assert (tmp_path / name).read_text() == (route / name).read_text()


def test_scoring_needs_neither_the_simulator_nor_torch():
    code = "import sys, drone_stack.evaluation.run; print({'mujoco', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_airsim_bench_resets_between_flights_and_goes_on_after_a_stop(
    tmp_path, route, monkeypatch, capsys
):
    done = []

    def fly(plan, crew, watch, stop, start_at_once):
        done.append((plan.settings.airsim.weather, plan.settings.airsim.wind))
        write_flight(plan.bag, left_m=0.6)
        if len(done) == 4:
            stop.set()
        return plan

    monkeypatch.setattr(in_airsim, "fly_live", fly)
    monkeypatch.setattr(in_airsim, "reset", lambda address, vehicle: done.append(address))
    shutil.copytree(shipped("models", "demo_route"), route, dirs_exist_ok=True)
    command = ["bench", "route", "--vehicle", "airsim", "--address", "127.0.0.1:1", "--json"]
    command += ["--route", str(route), "--out", str(tmp_path / "bench")]
    for status in (1, 0):
        with pytest.raises(SystemExit, match=str(status)):
            main(command)
    assert done[::2] == ["127.0.0.1:1"] * 4
    assert done[1::2] == [(name, 20) for name in ("clear", "rain-fog", "rain-fog", "snow")]
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["cross_track_rms_m"] for row in rows] == pytest.approx([0.6] * 3, abs=0.01)
    assert len(list(tmp_path.glob("bench/*/flights.png"))) == 1
