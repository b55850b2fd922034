"""Short flights at the start of the shipped route, in one process."""

import json

import numpy as np
import pytest

from drone_stack.cli.main import main
from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.recordings.reader import open_recording


def fly(out, *options):
    with pytest.raises(SystemExit) as ended:
        main(["fly", "sim", "--no-ros", "--out", str(out), *map(str, options)])
    return ended.value.code


def test_a_covered_camera_stops_and_lands_and_the_run_is_then_kept(tmp_path, capsys):
    run, params = tmp_path / "run", tmp_path / "params.yaml"
    params.write_text("mission: {patience_s: 2}")
    assert fly(run, "--cover-camera", 5, 999, "--params", params) == 3
    written = (run / "summary.json").read_text()
    summary = json.loads(written)
    times = {event["state"]: event["time_s"] for event in summary["events"]}
    assert (summary["outcome"], summary["contacts"]) == ("aborted", 0)
    assert 5 < times["hovering"] <= 5.6 < times["landing"]
    bag = open_recording(run)
    asked = {now: m.datum.velocity for now, m in bag.messages([topics.COMMAND])}
    assert asked[5.0][0] > 2
    assert asked[5.6] == pytest.approx([0, 0, 0], abs=0.05)  # it only holds the line
    assert [m.datum.state for _, m in bag.messages([topics.VEHICLE_STATUS])][-1] == "landed"

    assert fly(run) == 1
    assert "already exists" in capsys.readouterr().err
    assert (run / "summary.json").read_text() == written


def test_in_shadow_the_pilot_flies_while_the_mission_only_hovers(tmp_path):
    hover = shipped("config", "missions/hover.yaml")
    assert (
        fly(tmp_path, "--shadow", "--mission", hover, "--length", 15) == 3
    )  # the pilot lands first
    assert json.loads((tmp_path / "summary.json").read_text())["distance_m"] > 15
    commands = [m.datum.velocity for _, m in open_recording(tmp_path).messages([topics.COMMAND])]
    assert len(commands) > 50 and not np.array(commands)[:, :2].any()
