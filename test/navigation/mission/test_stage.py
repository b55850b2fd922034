"""What the mission and the vehicle's stage do in the air, in every state."""

import numpy as np
import pytest
from emulators.point_mass import Flight
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.navigation.mission.machine import FINAL_STATES, STATES
from drone_stack.navigation.mission.steps import Mission
from drone_stack.vehicles.stage import VehicleStage

EVERY_STEP = Mission.of("take_off", "explore", {"hold": 3}, "follow_route", "return", "land_safely")
IN_THE_AIR = [state for state in STATES if state not in ("waiting", "clearing", *FINAL_STATES)]
STEP_STATES = set(IN_THE_AIR) - {"hovering", "holding", "piloted", "diverting"}
STICKS = Command(-1e9, np.array([0, 1.0, 0]))  # stamped by another clock


def flight_in(state):
    flight = Flight(EVERY_STEP, down=state == "diverting")
    flight.behaviours.status = "done"
    while flight.run() != (state if state in STEP_STATES else "following"):
        pass
    flight.behaviours.status = "lost" if state == "hovering" else "working"
    requests = {"holding": [topics.HOLD], "diverting": [topics.LAND]}.get(state, [])
    if state == "diverting":
        flight.run(2)  # away from the pad
    assert flight.run(0.1, *requests, sticks=STICKS if state == "piloted" else None) == state
    return flight


any_requests = st.sets(
    st.sampled_from(
        [
            *(topics.START, topics.HOLD, topics.LAND),
            *(topics.VEHICLE_LAND, topics.VEHICLE_TAKEOFF, topics.VEHICLE_RESUME),
        ]
    )
)


@pytest.mark.parametrize("state", IN_THE_AIR)
@given(requests=any_requests, mission_alive=st.booleans())
def test_sticks_and_then_emergency_win_within_a_tick(state, requests, mission_alive):
    flight = flight_in(state)
    if not mission_alive:
        flight.kill_mission()
    for _ in range(3):
        assert flight.run(0.1, *requests, sticks=STICKS) in ("piloted", "dead")
        assert list(flight.drone.velocity) == [0, 1, 0]
    assert flight.run(0.1, topics.VEHICLE_EMERGENCY, *requests, sticks=STICKS) in (
        "crashed",
        "dead",
    )
    flight.run(1, *requests, sticks=STICKS)
    assert flight.drone.status == "crashed"


@pytest.mark.parametrize("state", IN_THE_AIR)
@given(velocity=st.tuples(*[st.floats(-50, 50) | st.floats()] * 3))
def test_no_behaviour_gets_past_the_gate(state, velocity):
    flight = flight_in(state)
    flight.behaviours.velocity = np.array(velocity)
    for _ in range(16):
        flight.run()
        sent = flight.sent[topics.COMMAND].velocity
        assert np.linalg.norm(sent) <= 8.0 + 1e-6 and abs(sent[2]) <= 2.5 + 1e-6


@pytest.mark.parametrize("state", IN_THE_AIR)
def test_a_land_request_or_a_dead_mission_ends_on_the_ground(state):
    landed = flight_in(state).run(100 if state == "diverting" else 5, topics.LAND)
    assert landed == ("completed" if state == "landing" else "aborted")
    flight = flight_in(state)
    flight.kill_mission()
    flight.run(0.5)
    assert not flight.drone.velocity[:2].any()
    flight.run(15)
    assert flight.drone.status == "landed"


@pytest.mark.parametrize("request_", [topics.START, topics.VEHICLE_RESUME])
def test_control_returns_only_when_the_pilot_asks(request_):
    flight = flight_in("following")
    assert flight.run(1, sticks=Command(0.0, np.array([0.02, 0, 0]))) == "following"
    assert flight.run(1, sticks=Command(0.0, np.array([np.nan, 3, 0]))) == "following"
    flight.run(sticks=STICKS)
    assert flight.run(30, sticks=Command(0.0)) == "piloted"
    assert not flight.drone.velocity.any()
    flight.run(0.1, request_)
    assert flight.run(1) == "following"
    assert flight.drone.velocity[0] == pytest.approx(3)


def test_a_pilot_whose_link_drops_is_hovered_then_landed():
    flight = flight_in("piloted")
    assert (flight.run(0.5), flight.drone.velocity.any()) == ("piloted", False)
    assert flight.run(12) == "aborted"
    assert "no fresh teleop/cmd_vel" in flight.detail


@pytest.mark.parametrize("topic", [topics.ODOMETRY, topics.FIX, topics.BATTERY, None])
def test_stale_data_stops_within_half_a_second_then_lands(topic):
    flight = flight_in("following")
    flight.run(2)
    flight.drone.silent, flight.behaviours.alive = {topic}, topic is not None
    flight.run(0.5)
    assert not flight.sent[topics.COMMAND].velocity.any()
    assert flight.run(13) == "aborted"
    assert flight.detail == f"no fresh {(topic or topics.GUIDANCE_COMMAND).name}"


@pytest.mark.parametrize("jump", [3.0, 1e5, np.nan])
def test_jumping_odometry_hovers_and_does_not_move_the_fence(jump):
    flight = flight_in("following")
    flight.drone.offset = np.array([jump, 0, 0])
    assert flight.run() == "hovering"
    assert not flight.sent[topics.COMMAND].velocity.any()
    assert flight.run(15) == ("aborted" if np.isnan(jump) else "following")


def test_the_geofence_is_never_crossed():
    flight = Flight(geofence_m=20)
    assert flight.run(30) == "aborted"
    assert "geofence" in flight.detail
    assert 19 < flight.drone.position[0] <= 20


def test_the_ceiling_and_the_corridor_hold():
    flight = Flight(ceiling_m=6, corridor_m=3)
    flight.behaviours.velocity = np.array([1.0, -2, 2])
    flight.run(20)
    np.testing.assert_allclose(flight.drone.position[1:], [-3, 6], atol=0.05)
    flight.behaviours.velocity = np.array([0, 1.0, -1])
    flight.run(2)
    assert flight.drone.position[1] > -1.5 and flight.drone.position[2] < 4.5


def test_the_mission_ends_even_if_the_vehicle_is_never_heard_again(monkeypatch):
    flight = flight_in("following")
    monkeypatch.setattr(VehicleStage, "step", lambda *_: ())
    assert [flight.run(15), flight.run(50)] == ["landing", "aborted"]


def test_a_low_battery_lands():
    flight = flight_in("exploring")
    flight.drone.charge = 0.09
    assert (flight.run(), flight.detail) == ("landing", "battery at 9%")


@pytest.mark.parametrize(("silent", "held"), [(set(), slice(3)), ({topics.POSE}, slice(2, 3))])
def test_a_hold_keeps_its_place_against_drift(silent, held):
    flight = flight_in("holding")
    flight.drone.drift, flight.drone.silent = np.array([0.07, 0, -0.07]), silent
    start = flight.drone.position
    assert flight.run(60) == "holding"
    assert np.abs(flight.drone.position - start)[held].max() < 0.3


@pytest.mark.parametrize(
    ("spoil", "seconds", "cause"),
    [
        (lambda f: f.run(0.1, topics.VEHICLE_LAND), 0.2, "the vehicle is landing: as asked"),
        (lambda f: setattr(f.drone, "charge", 0.05), 0.1, "battery at 5%"),
        (lambda f: setattr(f.behaviours, "alive", False), 10.3, "no fresh landing/cmd_vel"),
        (lambda f: f.drone.silent.add(topics.ODOMETRY), 10.7, "no fresh odom"),
        (lambda f: None, 89.2, "no safe zone was reached in 90 s"),
    ],
)
def test_straight_down_is_the_last_resort_and_says_why(spoil, seconds, cause):
    flight = flight_in("diverting")
    assert flight.run(1, topics.LAND) == "diverting" and flight.drone.velocity[0] > 2
    spoil(flight)
    assert flight.run(seconds, topics.LAND) == "landing"
    assert flight.run(3) == "aborted"
    assert flight.detail == f"asked to land; then straight down: {cause}"


def test_a_blind_front_camera_hovers_and_then_finds_ground():
    flight = Flight(down=True)
    flight.run(4)
    flight.drone.silent = {topics.FIX}
    assert [flight.run(10), flight.run(1), flight.run(30)] == ["hovering", *["diverting"] * 2]


def test_a_repeated_frame_is_dropped_in_the_air():
    flight = flight_in("following")
    passed = []
    for grey in (1, 2, 2, 2, 3):
        flight.drone.image = np.full((4, 4, 3), grey, np.uint8)
        flight.run()
        passed.append(topics.FRONT_IMAGE in flight.sent)
    assert passed == [True, True, False, False, True]


def test_in_shadow_commands_are_published_but_never_flown():
    flight = Flight(shadow=True)
    assert (flight.run(30), flight.drone.status) == ("taking_off", "landed")
    flight.run(0.1, topics.VEHICLE_TAKEOFF)
    assert flight.run(5, sticks=STICKS) == "following"
    assert flight.sent[topics.COMMAND].velocity[0] > 0
    flight.drone.charge = 0.05
    assert (flight.run(5, sticks=Command(0.0)), flight.drone.status) == ("landing", "flying")
    assert flight.drone.position[0] == 0
    assert flight.run(5, topics.LAND) == "aborted"
