"""The fixed conditions that the published figures rest on."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Command
from drone_stack.core.geometry import arc_lengths, heading, wrap_angle
from drone_stack.evaluation.route import metrics
from drone_stack.simulation.pilot import ScriptedPilot, piloted_flight, reference_track
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import Simulator
from drone_stack.simulation.weather import AIRLIGHT, Precipitation, Wind
from drone_stack.simulation.worlds import build_world


def flown(simulator, seconds, velocity, start=0.0):
    """The last message of each topic, after holding one command."""
    simulator.drone.command(Command(start, np.array(velocity, float)))
    return dict(simulator.advance(start + seconds, cameras=()))


def aloft(height=60.0, **scenario):
    simulator = Simulator(Scenario(length=15, **scenario))
    simulator.place(np.array([0, 0, height]), 0.0, flying=True)
    return simulator


def test_the_mountain_course_and_its_pilot():
    scenario = Scenario(seed=4)
    course, track = build_world(scenario).course, reference_track(scenario)
    assert arc_lengths(course.points)[-1] == pytest.approx(750, abs=0.5)
    assert [gate.opening_m for gate in course.gates] == [2.0] * 50
    assert course.points[-1, 2] > 30 and np.ptp([gate.yaw for gate in course.gates]) > 1.5
    assert all(metrics.gates_passed(track, course.gates, []))
    errors = metrics.path_errors(np.arange(len(track)) / 10, track, course.points, course.gates)
    assert 0.12 < errors.cross_track_rms_m < 0.22


@pytest.mark.parametrize(("world", "gates"), [("hall", 6), ("hall-rectangle", 4)])
def test_the_pilot_flies_the_hall_cleanly(world, gates):
    simulator = Simulator(Scenario(world=world, flight=0))
    flight = piloted_flight(simulator, ScriptedPilot(simulator), cameras=())
    track = np.array([simulator.drone.truth(now).position for now, _ in flight])
    assert sum(metrics.gates_passed(track, simulator.world.course.gates, [])) == gates
    assert simulator.drone.contacts == []


def test_odometry_drifts_as_stated_and_anew_in_each_flight():
    errors = []
    for flight in range(4):
        sent = flown(aloft(400, flight=flight), 30, (8, 0, 0))
        odometry, truth = sent[topics.ODOMETRY], sent[topics.TRUE_ODOMETRY]
        drift = wrap_angle(heading(odometry.attitude) - heading(truth.attitude))
        assert abs(math.degrees(drift)) == pytest.approx(3, abs=0.1)
        scale = np.linalg.norm(odometry.velocity) / np.linalg.norm(truth.velocity)
        assert abs(scale - 1) == pytest.approx(0.05, abs=0.015)
        errors.append(round(odometry.position[2], 3) - round(truth.position[2], 3))
    assert len(set(errors)) == 4


def test_drag_tilts_the_body_as_the_formula_says():
    truth = flown(aloft(400), 15, (12, 0, 0))[topics.TRUE_ODOMETRY]
    drag = 0.5 * 1.225 * 0.02 * (truth.velocity @ truth.velocity)
    assert math.acos(truth.attitude[2, 2]) == pytest.approx(
        math.atan(drag / (1.5 * 9.81)), abs=0.01
    )


def test_the_tello_like_vehicle_is_late_slow_and_coarse():
    simulator = aloft(2.0, world="hall")
    assert flown(simulator, 0.5, (3, 0, 0))[topics.TRUE_ODOMETRY].velocity[0] < 0.12
    sent = flown(simulator, 4, (3, 0, 0), start=0.5)
    assert sent[topics.TRUE_ODOMETRY].velocity[0] == pytest.approx(1, abs=0.17)
    assert sent[topics.ODOMETRY].velocity[0] == pytest.approx(0.7)


def test_a_gate_is_solid_even_when_hidden():
    simulator = Simulator(Scenario(length=15, gates="hidden"))
    (gate,) = simulator.world.course.gates
    simulator.place(gate.centre + np.array([-1, 0, 1.07]), gate.yaw, flying=True)
    assert flown(simulator, 1.5, (1.5, 0, 0))[topics.TRUE_CONTACT].detail == "gate 0"


def test_frames_arrive_100_ms_late_from_both_cameras():
    simulator = aloft(10)
    assert topics.FRONT_IMAGE not in dict(simulator.advance(0.0, ("front", "down")))
    sent = dict(simulator.advance(0.1, ()))
    simulator.close()
    assert sent[topics.FRONT_IMAGE].stamp == sent[topics.DOWN_IMAGE].stamp == 0
    assert sent[topics.RANGE].distance_m == pytest.approx(10, abs=0.2)
    assert (
        sent[topics.FRONT_IMAGE].image[0, 160, 2] > 200 > sent[topics.DOWN_IMAGE].image[0, 160, 2]
    )


@pytest.mark.parametrize(("weather", "visibility"), [("rain-fog", 120), ("snow", 200)])
def test_fog_and_noise(weather, visibility):
    veil = Precipitation(weather, Camera.from_fov(320, 240, 0.1), np.random.default_rng(0))
    black = veil.apply(
        np.zeros((240, 320, 3), np.uint8), np.full((240, 320), visibility, np.float32)
    )
    low, median = np.percentile(black[..., 0], [15.9, 50])
    assert median == pytest.approx(0.95 * AIRLIGHT[weather][0], abs=1.5)
    assert median - low == pytest.approx(8, abs=1)


def test_wind_swings_between_calm_and_its_peak_from_all_sides():
    wind = Wind(20, np.random.default_rng(0))
    samples = np.array([wind.at(time) for time in np.arange(0, 150, 0.1)])
    speeds = np.linalg.norm(samples, axis=1)
    assert speeds.min() < 0.1 and 20 < speeds.max() < 28
    assert (samples[:, :2].min(axis=0) < -8).all() and (samples[:, :2].max(axis=0) > 8).all()


def test_a_missing_egl_is_named_with_its_remedy(tmp_path):
    command = [sys.executable, "-m", "drone_stack.cli.main", "record", "sim", "--length", "15"]
    without_driver = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    result = subprocess.run(
        [*command, "--out", tmp_path / "bag"], env=without_driver, capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "apt-get install libegl1" in line
    assert not any(tmp_path.iterdir())
