import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.data import Command
from drone_stack.core.geometry import euler_angles
from drone_stack.vehicles.tello.flight import Flight
from drone_stack.vehicles.tello.odometer import Odometer, sticks_for
from drone_stack.vehicles.tello.state import parse_state
from drone_stack.vehicles.tello.traits import TYPICAL


def text(**changes):
    fields = dict.fromkeys(["pitch", "roll", "yaw", "vgx", "vgy", "vgz", "time"], 0)
    fields |= {"tof": 80, "bat": 80} | changes
    return "".join(f"{key}:{value};" for key, value in fields.items()) + "\r\n"


@pytest.mark.parametrize(
    ("frame", "signs", "report"),
    [
        ("body", (-1, -1, 1), {"vgx": -7}),
        ("body", (1, 1, 1), {"vgx": 7}),
        ("body", (-1, -1, 1), {"vgx": -7, "yaw": 90}),
        ("world", (1, 1, 1), {"vgy": 7, "yaw": 90}),
        ("world", (-1, -1, 1), {"vgy": -7, "yaw": 90}),
    ],
)
def test_each_convention_reads_as_forward(frame, signs, report):
    traits = {"velocity_frame": frame, "velocity_signs": signs, "speed_scale": 1.0}
    odometer = Odometer(TYPICAL.model_copy(update=traits))
    for step in range(11):
        odometry = odometer.update(parse_state(step / 10, text(**report)), aloft=True)
    assert odometry.velocity == pytest.approx([0.7, 0, 0])
    assert odometry.position[:2] == pytest.approx([0.7, 0])


def test_sticks_are_right_forward_up_clockwise():
    left_and_up = Command(0, np.array([0.48, 0.24, 0.08]), yaw_rate=0.85)
    assert sticks_for(left_and_up, TYPICAL) == (-25, 50, 10, -50)


@given(st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4))
def test_sticks_are_plain_integers_in_range_that_keep_the_direction(values):
    forward, left, *_ = values
    sticks = sticks_for(Command(0, np.array(values[:3]), values[3]), TYPICAL)
    assert all(type(stick) is int and abs(stick) <= 100 for stick in sticks)
    assert abs(sticks[0] * forward + sticks[1] * left) <= abs(forward) + abs(left)


@pytest.mark.parametrize(
    "bad", ["", "ok", text()[:30], text(vgx="nan"), text(bat=101), text(yaw=10**400)]
)
def test_a_broken_state_is_no_state(bad):
    assert parse_state(0.0, bad) is None


def test_an_edu_state_beyond_the_rangefinder():
    state = parse_state(0.0, "mid:-1;x:0;y:0;z:0;mpry:0,0,0;" + text(tof=6553))
    assert (state.range_m, state.battery) == (math.inf, 0.8)


@pytest.fixture(scope="module")
def real_flight(test_data):
    """Rows of the last command, status and odometry, from a real 50 cm square flown off a table."""
    lines = [
        line.split("\t")
        for name in ("states", "commands")
        for line in (test_data / "tello" / f"{name}.tsv").read_text().splitlines()
    ]
    flight, odometer, command, rows = Flight(lambda _: None), Odometer(TYPICAL), "", []
    for stamp, *words in sorted((float(stamp), *words) for stamp, *words in lines):
        if words[0] == "Station":
            command = words[1].split()[0]
            if command in ("takeoff", "land"):
                getattr(flight, command)(stamp)
        elif words[0] == "Tello":
            flight.hear_reply(stamp, words[1])
        else:
            flight.hear_state(state := parse_state(stamp, words[0]))
            rows.append((command, flight.status, odometer.update(state, flight.aloft)))
    return rows


@pytest.mark.parametrize(
    ("command", "way"),
    [("forward", (1, 0)), ("left", (0, 1)), ("back", (-1, 0)), ("right", (0, -1))],
)
def test_a_real_leg_goes_half_a_metre_the_way_that_it_leans(real_flight, command, way):
    leg = [odometry for flown, _, odometry in real_flight if flown == command]
    assert (leg[-1].position - leg[0].position)[:2] == pytest.approx(0.5 * np.array(way), abs=0.15)
    leans = [odometry.attitude[:2, 2] @ way for odometry in leg[:6]]
    assert max(leans) > math.sin(math.radians(5))


def test_a_real_height_ignores_the_edge_of_the_table(real_flight):
    square = [row[2] for row in real_flight if row[0] in ("forward", "left", "back", "right")]
    assert np.array([odometry.position[2] for odometry in square]) == pytest.approx(1.2, abs=0.12)
    assert max(abs(euler_angles(odometry.attitude)[2]) for odometry in square) < math.radians(2)


def test_a_real_status_follows_the_state_and_not_the_late_ok(real_flight):
    changes = {}
    for _, status, odometry in real_flight[12:]:
        changes.setdefault(status, odometry.stamp - real_flight[0][2].stamp)
    assert list(changes) == ["taking_off", "flying", "landing", "landed"]
    assert changes["flying"] < 5  # its `ok` took 8.7 s
