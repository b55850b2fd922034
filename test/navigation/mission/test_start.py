"""How a mission starts: the pre-flight check, a pilot's hand-over, and a restart."""

import numpy as np
import pytest
from emulators.point_mass import Flight

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Status
from drone_stack.core.files import shipped
from drone_stack.core.stage import Message
from drone_stack.navigation.mission.steps import load_mission
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage

HANDED_OVER = load_mission(shipped("config", "missions/land.yaml"))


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


def test_a_restarted_mission_takes_no_ground_for_its_pad():
    flight = Flight(at_once=False, down=True)
    flight.drone.position = np.array([0, 0, 2.0])
    says(flight, ("flying", ""))
    assert flight.run(1) == "diverting"
