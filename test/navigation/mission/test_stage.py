"""The mission and the vehicle's stage together, round a point mass and made-up behaviours."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import data, topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Command, Request, Status
from drone_stack.core.files import shipped
from drone_stack.core.stage import TICK_S, Message, Stage
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.machine import FINAL_STATES, STATES
from drone_stack.navigation.mission.stage import MissionStage
from drone_stack.navigation.mission.steps import Mission, load_mission
from drone_stack.navigation.mission.watch import GUIDANCE, OFF_ROUTE
from drone_stack.pipeline.runner import Runner
from drone_stack.vehicles.contract import AIRBORNE, Vehicle
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage

CAMERA = Camera.from_fov(320, 240, math.pi / 2)
EVERY_STEP = Mission.of("take_off", "explore", {"hold": 3}, "follow_route", "return", "land_safely")
ROUTE = Mission.of("take_off", "follow_route", "land_here")
IN_THE_AIR = [state for state in STATES if state not in ("waiting", "clearing", *FINAL_STATES)]
HANDED_OVER = load_mission(shipped("config", "missions/land.yaml"))
EPOCH_S = 1.8e9
STEP_STATES = set(IN_THE_AIR) - {"hovering", "holding", "piloted", "diverting"}
STICKS = Command(-1e9, np.array([0, 1.0, 0]))  # stamped by another clock


class PointMass(Vehicle):
    sensors = ()
    status = "landed"

    def __init__(self):
        self.position, self.velocity, self.drift = np.zeros(3), np.zeros(3), np.zeros(3)
        self.offset, self.charge, self.silent, self.image = np.zeros(3), 1.0, set(), None

    def sense(self, now):
        if self.status != "flying":
            self.velocity = np.array([0, 0, {"taking_off": 2, "landing": -2}.get(self.status, 0)])
        self.position = self.position + (self.velocity + self.drift) * TICK_S
        if self.status == "taking_off" and self.position[2] >= 2:
            self.status = "flying"
        if self.status == "landing" and self.position[2] <= 0:
            self.status = "landed"
        sensed = {
            topics.ODOMETRY: data.Odometry(
                now, self.position + self.offset, np.eye(3), self.velocity
            ),
            topics.RANGE: data.Range(now, self.position[2]),
            topics.BATTERY: data.Battery(now, self.charge),
            topics.POSE: data.Pose(now, self.position, 0.0),
            topics.PATH: data.Track(now, np.array([[0, 0, 2.0], [500, 0, 2]])),
            topics.FIX: data.Fix(now),
            topics.COLLISION: data.Fraction(now, 0.0),
            topics.FRONT_INFO: data.Calibration(now, CAMERA),
            topics.DOWN_INFO: data.Calibration(now, CAMERA),
        }
        if self.image is not None:
            sensed[topics.FRONT_IMAGE] = data.Frame(now, self.image)
        return [Message(*each) for each in sensed.items() if each[0] not in self.silent]

    def takeoff(self):
        self.status = "taking_off"

    def move(self, command):
        self.velocity = command.velocity

    def land(self):
        self.status = "landing" if self.status in AIRBORNE else self.status

    def break_off(self):
        self.status = "flying"

    def cut_motors(self):
        self.status = "crashed"

    def close(self):
        pass


class Behaviours(Stage):
    velocity, status, alive = np.array([3.0, 0, 0]), "working", True

    def step(self, now, inbox):
        for behaviour in (GUIDANCE, *OFF_ROUTE.values()) if self.alive else ():
            yield Message(behaviour.command, Command(now, self.velocity))
            yield Message(behaviour.status, Status(now, self.status))


class Flight:
    """On a real vehicle's clock: it starts far from 0, and its ticks jitter."""

    def __init__(
        self, mission=ROUTE, at_once=True, shadow=False, taught_with=None, down=False, **limits
    ):
        self.drone, self.behaviours, self.ticks = PointMass(), Behaviours(), 0
        self.mission = MissionStage(
            mission,
            MissionSettings(**limits),
            at_once,
            can_find_ground=down,
            shadow=shadow,
            taught_with=taught_with,
        )
        self.vehicle = VehicleStage(self.drone, VehicleSettings(), shadow)
        self._runner = Runner([self.vehicle, self.behaviours, self.mission])

    def run(self, seconds=TICK_S, *requests, sticks=None):
        """The mission's state after so long; the requests and the sticks come on every tick."""
        for _ in range(round(seconds / TICK_S)):
            now = EPOCH_S + TICK_S * self.ticks + 0.02 * math.sin(2.4 * self.ticks)
            self.ticks += 1
            for topic in requests:
                self._runner.deliver(Message(topic, Request(now)))
            if sticks:
                self._runner.deliver(Message(topics.TELEOP_COMMAND, sticks))
            self.sent = dict(self._runner.tick(now))
        status = self.sent.get(topics.MISSION_STATE, Status(now, "dead"))
        self.detail = status.detail
        return status.state

    def kill_mission(self):
        self.mission.step = lambda now, inbox: ()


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
    ("fault", "cause"),
    [
        ({"charge": 0.2}, "battery is at 20%"),
        ({"charge": np.nan}, "does not know its battery's charge"),
        ({"position": np.array([0, -7.0, 0])}, "7.0 m from the route"),
        ({"silent": {topics.FIX}}, "no fresh route/fix"),
        ({"taught_with": Camera.from_fov(320, 240, 0.6)}, "taught with a 34° lens"),
    ],
)
def test_the_preflight_check_keeps_it_on_the_ground(fault, cause):
    flight = Flight(taught_with=fault.get("taught_with"))
    vars(flight.drone).update(fault)
    assert flight.run(4) == "aborted"
    assert cause in flight.detail
    assert flight.drone.position[2] == 0


def test_a_refused_start_is_not_remembered():
    flight = Flight(at_once=False)
    flight.drone.silent = {topics.ODOMETRY}
    flight.run(0.1, topics.START)
    assert (flight.run(60), flight.detail) == ("waiting", "no fresh odom")
    flight.drone.silent = set()
    assert [flight.run(5), flight.run(0.1, topics.START)] == ["waiting", "taking_off"]


def test_an_emergency_on_the_ground_prevents_take_off():
    flight = Flight()
    flight.drone.cut_motors = lambda: None  # nothing is turning yet
    flight.run(0.1, topics.VEHICLE_EMERGENCY)
    assert (flight.run(2, topics.VEHICLE_TAKEOFF), flight.drone.status) == ("crashed", "landed")


def test_a_vehicle_that_will_not_take_off_aborts():
    flight = Flight()
    flight.drone.takeoff = lambda: None
    assert (flight.run(21), flight.detail) == ("aborted", "the vehicle does not take off")


def test_a_restarted_mission_or_driver_lands():
    flight = Flight(at_once=False)
    flight.drone.status, flight.drone.position = "flying", np.array([0, 0, 2.0])
    assert flight.run(3) == "aborted"
    flight.drone.status = "flying"
    VehicleStage(flight.drone, VehicleSettings())
    assert flight.drone.status == "landing"


def says(flight, status):
    """Put words into the vehicle's mouth."""
    step = flight.vehicle.step

    def spoken(now, inbox):
        return [*step(now, inbox), Message(topics.VEHICLE_STATUS, Status(now, *status))]

    flight.vehicle.step = spoken
    return lambda: setattr(flight.vehicle, "step", step)


def test_a_vehicle_that_refuses_to_take_off_is_quoted():
    refusal = ("landed", topics.REFUSES + "error Motor stop")
    flight = Flight(at_once=False)
    relent = says(flight, refusal)
    assert (flight.run(1, topics.START), flight.detail) == ("waiting", refusal[1])
    relent()
    flight.drone.takeoff = lambda: None
    assert flight.run(1, topics.START) == "taking_off"
    says(flight, refusal)
    assert (flight.run(0.2), flight.detail) == ("aborted", refusal[1])


def piloted(**drone):
    flight = Flight(HANDED_OVER, at_once=False, down=True)
    assert flight.run(5, topics.START) == "waiting" and "a pilot must take off" in flight.detail
    vars(flight.drone).update(drone, status="flying", position=np.array([0, 0, 9.0]))
    hand_over = says(flight, ("flying", topics.PILOTED))
    assert flight.run(20) == "piloted"
    assert not flight.sent.keys() & {topics.VEHICLE_RESUME, topics.VEHICLE_LAND}
    assert not flight.sent[topics.COMMAND].velocity.any()
    return flight, hand_over


@pytest.mark.parametrize("charge", [1.0, 0.25])
def test_a_mission_without_take_off_starts_when_the_pilot_hands_over(charge):
    flight, hand_over = piloted(charge=charge)
    hand_over()
    assert flight.run(1) == "landing_safely" and flight.drone.velocity.any()
    flight.behaviours.status = "done"
    assert flight.run(8) == "completed"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"silent": {topics.DOWN_INFO}}, "camera/down"), ({"charge": np.nan}, "battery's charge")],
)
def test_a_hand_over_that_fails_the_check_hovers_and_says_why(fault, cause):
    flight, hand_over = piloted(**fault)
    assert cause in flight.detail
    hand_over()
    assert flight.run(30) == "hovering" and cause in flight.detail
    np.testing.assert_allclose(flight.drone.position, [0, 0, 9], atol=0.1)
    flight.drone.silent, flight.drone.charge = set(), 1.0
    assert flight.run() == "landing_safely"


def test_a_hand_over_with_a_low_battery_still_looks_for_ground():
    flight, hand_over = piloted(charge=0.15)
    hand_over()
    assert flight.run(1) == "diverting"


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


def test_a_restarted_mission_takes_no_ground_for_its_pad():
    flight = Flight(at_once=False, down=True)
    flight.drone.position = np.array([0, 0, 2.0])
    says(flight, ("flying", ""))
    assert flight.run(1) == "diverting"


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
