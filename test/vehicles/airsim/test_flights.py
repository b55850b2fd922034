"""A brief flight in each dialect, by the commands that users type."""

import json

import numpy as np
import pytest
import yaml
from emulators.process import drone_stack, emulator

from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.recordings.reader import open_recording
from drone_stack.simulation.renderer import SKY
from drone_stack.simulation.weather import AIRLIGHT
from drone_stack.vehicles.airsim.settings import AirSimSettings

PATIENT = {"max_data_age_s": 1.0}  # of a loaded test machine


def fly(folder, airsim, steps, params, *options):
    (folder / "mission.yaml").write_text(yaml.safe_dump({"steps": steps}))
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    files = ("--mission", folder / "mission.yaml", "--params", folder / "params.yaml")
    where = ("--address", airsim.hello["address"], "--out", folder / "run")
    ran = drone_stack("fly", "airsim", *where, *files, *options, keys="\n")
    assert ran.returncode in (0, 3), ran.stderr
    return json.loads((folder / "run/summary.json").read_text())


def recorded(folder, topic):
    return [m.datum for _, m in open_recording(folder / "run/flight").messages([topic])]


def sky_of(folder):
    return np.median(recorded(folder, topics.FRONT_IMAGE)[-1].image[:10], axis=(0, 1))


def test_airsim_follows_a_route_over_ros_until_its_pictures_fail(tmp_path):
    params = {"mission": PATIENT | {"patience_s": 2.0}, "airsim": {"down_camera": None}}
    params |= {"avoidance": {"enabled": False}, "guidance": {"speed": 2.0}}
    steps, route = ["take_off", "follow_route", "land_here"], shipped("models", "demo_route")
    with emulator("airsim", "--channels", 4, "--blind-beyond", 10) as airsim:
        summary = fly(tmp_path, airsim, steps, params, "--route", route)
    assert (airsim.score["gates_passed"], airsim.score["mode"]) == (1, "landed")
    assert summary["outcome"] == "aborted" and "no fresh" in summary["events"][-1]["detail"]
    assert 10 < np.ptp(np.array(airsim.score["track"])[:, 1]) < 16
    assert (summary["contacts"], airsim.score["contacts"], airsim.score["errors"]) == (0, [], [])
    assert sky_of(tmp_path) == pytest.approx(SKY, abs=6)


@pytest.mark.parametrize(("dialect", "weather"), [("colosseum", "clear"), ("cosys", "snow")])
def test_a_fork_flies_in_weather_and_wind_with_some_empty_pictures(tmp_path, dialect, weather):
    params = {"mission": PATIENT, "airsim": {"takeoff_height_m": 1.0}}
    options = ("--no-ros", "--weather", weather, "--wind", 20)
    with emulator("airsim", "--dialect", dialect, "--empty-every", 10, length=15) as airsim:
        summary = fly(tmp_path, airsim, ["take_off", "land_here"], params, *options)
    assert (summary["outcome"], airsim.score["mode"]) == ("completed", "landed")
    assert summary["distance_m"] > 1.8 and airsim.score["errors"] == []
    assert airsim.score["peak_wind"] > 1 and airsim.score["wind"] == [0, 0, 0]
    assert (airsim.score["weathers"], airsim.score["weather"]) == ([weather], "clear")
    assert sky_of(tmp_path) == pytest.approx(AIRLIGHT.get(weather, SKY), abs=6)
    assert recorded(tmp_path, topics.DOWN_IMAGE)[-1].image.shape == (240, 320, 3)
    assert recorded(tmp_path, topics.FRONT_INFO)[-1].camera.fx == pytest.approx(160, abs=0.01)
    counts = [d.message for d in recorded(tmp_path, topics.DIAGNOSTICS) if d.source == "airsim"]
    assert int(counts[-1].split()[0]) > 0


def test_the_shipped_settings_have_what_the_driver_looks_for():
    usual = AirSimSettings()
    (drone,) = json.loads(shipped("config", "airsim_settings.json").read_text())[
        "Vehicles"
    ].values()
    parts = [drone["Cameras"][usual.front_camera], drone["Cameras"][usual.down_camera]]
    parts.append(drone["Sensors"][usual.range_sensor])
    assert [part["Pitch"] for part in parts] == [0, -90, -90]
    assert all(part.keys() >= {"X", "Y", "Z", "Roll", "Yaw"} for part in parts)  # or they are NaN
