"""The driver's loops on the emulator's SimpleFlight, faster than real time."""

import dataclasses

import numpy as np
import pytest
from emulators.airsim.simple_flight import SimpleFlight

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import PHYSICS_STEP_S
from drone_stack.simulation.worlds import build_world
from drone_stack.vehicles.airsim import control
from drone_stack.vehicles.airsim.api import Reading, Touch
from drone_stack.vehicles.airsim.control import Control
from drone_stack.vehicles.airsim.telemetry import SimClock, Telemetry

ZERO = np.zeros(3)
HOVERING = Reading(0.0, True, ZERO, np.eye(3), ZERO, ZERO, ZERO, None, None)


@pytest.fixture(scope="module")
def world():
    return build_world(Scenario(length=15))


def displacement(world, velocity, seconds, sink=0.0, wind=ZERO, silent_after_s=np.inf):
    drone, loops = SimpleFlight(world, sink), Control(True, 2.0, 0.35)
    drone.api_control = True
    drone.place(start := np.array([0, 0, 200.0]), 0.0)
    for now in np.arange(0, seconds, 0.05):
        if now < silent_after_s:
            loops.move(Command(now, np.array(velocity)))
        truth = drone.truth(now)
        moving = {"attitude": truth.attitude, "velocity": truth.attitude @ truth.velocity}
        order = loops.step(now, dataclasses.replace(HOVERING, **moving), 0.05)
        drone.aim(*order if now else ((0, 0, 0.2), 0.0))  # which starts its motors
        for _ in range(round(0.05 / PHYSICS_STEP_S)):
            drone.step(wind, 1.0, ZERO)
    return drone.truth(0).position - start


def test_height_is_held_for_a_minute_against_a_sink(world, monkeypatch):
    assert displacement(world, (2, 0, 0), 60, sink=0.05)[2] == pytest.approx(0, abs=0.1)
    monkeypatch.setattr(control, "TRIM_GAIN", 0.0)
    assert displacement(world, (2, 0, 0), 10, sink=0.05)[2] < -0.4


def test_wind_does_not_carry_it_off(world):
    soon, later = (displacement(world, ZERO, s, wind=np.array([0, 15, 0])) for s in (8, 14))
    assert later == pytest.approx(soon, abs=0.1) and abs(soon[1]) < 3


def test_a_command_that_is_not_renewed_ends_and_the_drone_does_not_swing_back(world):
    soon, later = (displacement(world, (2, 0, 0), s, silent_after_s=2)[0] for s in (4, 8))
    assert later < 5 and later == pytest.approx(soon, abs=0.2)


def test_a_gap_in_a_landing_is_not_taken_for_the_ground():
    """While our process is frozen, AirSim hovers."""
    loops = Control(True, 2.0, 0.35)
    loops.land()
    loops.step(0.0, HOVERING, 0.05)
    loops.step(5.0, HOVERING, 5.0)
    assert (loops.status, loops.motors) == ("landing", True)


def test_a_flight_by_remote_control_is_left_alone():
    loops = Control(False, 2.0, 0.35)
    assert loops.step(0.0, HOVERING, 0.05) is None
    assert (loops.status, loops.piloted) == ("flying", True)
    loops.step(1.0, dataclasses.replace(HOVERING, airborne=False), 0.05)
    assert (loops.status, loops.piloted, loops.motors) == ("landed", False, None)


def test_a_reset_in_flight_ends_it():
    loops = Control(True, 2.0, 0.35)
    loops.move(Command(0.0))
    assert loops.step(0.0, dataclasses.replace(HOVERING, airborne=False), 0.05) is None
    assert loops.status == "landed"


def told(readings, may_touch_down=False):
    telemetry, messages = Telemetry(HOVERING, 100.0), []
    for step, changes in enumerate(readings, 1):
        telemetry.advance(dataclasses.replace(HOVERING, time_s=step / 10, **changes))
        messages += telemetry.messages(step / 10, may_touch_down)
    return messages


def test_the_true_position_reaches_only_the_scoring_topic():
    sent = dict(told([{"true_position": np.array([5.0, 6, 7])}]))
    assert not sent[topics.ODOMETRY].position.any() and sent[topics.TRUE_ODOMETRY].position[2] == 7


@pytest.mark.parametrize(("landing", "names"), [(False, ["Ground", "Wall"]), (True, ["Wall"])])
def test_a_scrape_is_one_contact_and_a_touchdown_none(landing, names):
    touches = [{"touch": touch} for touch in [Touch("Ground", True), Touch("Wall", False)] * 9]
    contacts = [d.detail for topic, d in told(touches, landing) if topic is topics.TRUE_CONTACT]
    assert contacts == names


@pytest.mark.parametrize("pace", [0.5, 1.0, 2.0])
def test_stamps_stay_on_our_clock_whatever_the_pace_of_airsims(pace):
    clock, rng = SimClock(), np.random.default_rng(0)
    for now in np.arange(0, 30, 0.05):
        time_s, (before, after) = 1e9 + pace * now, rng.uniform(0, 0.02, 2)
        clock.observe(time_s, now - before, now + after)
        assert -0.121 < clock(time_s) - now < 0.021
