"""Our logic against each emulated autopilot, over real MAVLink but in simulated time."""

import math
from contextlib import closing

import numpy as np
import pytest
from emulators.autopilots import AUTOPILOTS, COMPONENT, SYSTEM

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.geometry import heading, rotation, tilt_of
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.simulator import SENSOR_PERIOD_S, Simulator
from drone_stack.simulation.worlds import build_world
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.mavlink.autopilot import RATES_HZ
from drone_stack.vehicles.pi.mavlink.control import TRIES, Control
from drone_stack.vehicles.pi.mavlink.firmware import ARDUPILOT, FIRMWARES
from drone_stack.vehicles.pi.mavlink.telemetry import BootClock, Telemetry
from drone_stack.vehicles.pi.mavlink.wire import Wire
from drone_stack.vehicles.pi.settings import PiSettings

SET_MODE, ARM, TAKE_OFF, REQUEST_MESSAGE = 176, 400, 22, 512
SCENARIO = Scenario(length=15)
only_px4 = pytest.mark.parametrize("bench", ["px4"], indirect=True)


class Bench:
    def __init__(self, firmware, world):
        self.simulator = Simulator(SCENARIO, world)
        self.drone, self.now = self.simulator.drone, 0.0
        self.autopilot = AUTOPILOTS[firmware](self.drone)
        self.wire = Wire(self.autopilot.address)
        self.wire.aim_at(SYSTEM, COMPONENT)
        self.wire.speak_as(191)
        self.wire.receive(0)
        self.told = Telemetry(FIRMWARES[self.autopilot.ID])
        for message, rate_hz in (RATES_HZ | {self.told.firmware.estimator: 5}).items():
            self.wire.ask_rate(message, rate_hz)
        link = Link(None, PiSettings(), clock=lambda: self.now, autonomous=True)
        self.control = Control(self.wire, self.told, link)
        self.start, self.powered = self.drone.truth(0), True
        self.run(0.5)

    def run(self, seconds, command=None, until=None):
        for _ in range(round(seconds / SENSOR_PERIOD_S)):
            self.now = round(self.now + SENSOR_PERIOD_S, 6)
            self.autopilot.step(self.now, self.simulator.advance(self.now, ()))
            while messages := self.wire.receive(0):
                for message in messages:
                    if message.get_srcSystem() == SYSTEM:
                        self.told.take_in(message, self.now)
            if self.powered:
                self.wire.heartbeat()
                if command:
                    self.control.move(command)
                self.control.step()
            if self.control.status == until:
                return
        assert until is None, f"it is {self.control.status}, not {until}"

    def fly(self):
        self.control.takeoff()
        self.run(15, until="flying")

    def sent(self, number):
        return [values for command, *values in self.autopilot.commands if command == number]

    def newest(self, topic):
        return dict(self.told.data)[topic]

    @property
    def moved(self):
        """Truly, in the frame of the start pose."""
        return (self.drone.truth(0).position - self.start.position) @ self.start.attitude

    @property
    def speed(self):
        return np.linalg.norm(self.drone.truth(0).velocity)

    def close(self):
        self.wire.close()
        self.autopilot.socket.close()


@pytest.fixture(scope="module")
def world():
    return build_world(SCENARIO)


@pytest.fixture(params=AUTOPILOTS)
def bench(request, world):
    with closing(Bench(request.param, world)) as made:
        yield made


def test_it_takes_off_moves_and_senses_in_our_frames_and_lands(bench):
    bench.fly()
    bench.run(1)
    assert bench.moved[2] == pytest.approx(2, abs=0.5)
    assert len(bench.sent(SET_MODE)) == 1  # PX4 would have refused a request before the stream
    assert bench.newest(topics.IMU).acceleration == pytest.approx([0, 0, 9.8], abs=0.7)
    assert bench.newest(topics.RANGE).distance_m == pytest.approx(bench.moved[2], abs=0.3)
    bench.run(1.5, Command(0, yaw_rate=1.0))
    assert bench.newest(topics.IMU).angular_velocity[2] == pytest.approx(1, abs=0.1)
    velocity, before = np.array([1.5, 0.8, 0.5]), bench.moved
    bench.run(0.5, Command(0, velocity))
    truth, odometry = bench.drone.truth(0), bench.newest(topics.ODOMETRY)
    assert tilt_of(odometry.attitude) == pytest.approx(tilt_of(truth.attitude), abs=0.03)
    bench.run(1.5, Command(0, velocity))
    odometry = bench.newest(topics.ODOMETRY)
    assert heading(odometry.attitude) == pytest.approx(1.5, abs=0.1)
    assert bench.moved - before == pytest.approx(1.8 * rotation(yaw=1.5) @ velocity, abs=0.5)
    assert odometry.position == pytest.approx(bench.moved, abs=0.9)
    assert odometry.velocity == pytest.approx(velocity, abs=0.3)
    bench.control.land()
    bench.run(15, until="landed")
    assert not bench.autopilot.armed and bench.drone.landed_on and not bench.drone.contacts


@pytest.mark.parametrize(("loss", "refused"), [(0.2, []), (0.0, [REQUEST_MESSAGE])])
def test_it_still_flies_on_a_lossy_link_or_one_heartbeat_a_second(bench, loss, refused):
    bench.autopilot.loss, bench.autopilot.refused = loss, refused
    bench.fly()
    bench.control.land()
    bench.run(15, until="landed")
    assert bench.drone.landed_on and not bench.autopilot.armed


@pytest.mark.parametrize("refused", [SET_MODE, ARM])
def test_a_refusal_is_retried_a_few_times_and_quoted(bench, refused):
    bench.autopilot.refused = [refused]
    bench.control.takeoff()
    bench.run(8)
    assert sum(values[0] == 1 for values in bench.sent(refused)) == TRIES
    assert "refused" in bench.control.refusal and "Compass not" in bench.control.refusal
    assert bench.control.status == "landed" and not bench.autopilot.armed


@pytest.mark.parametrize("bench", ["ardupilot"], indirect=True)
def test_a_drone_that_will_not_lift_off_is_disarmed(bench):
    bench.autopilot.refused = [TAKE_OFF]
    bench.control.takeoff()
    bench.run(5)
    assert "to take off" in bench.control.refusal and not bench.autopilot.armed


def test_a_drone_that_its_pilot_has_armed_is_left_alone(bench):
    bench.autopilot.arm()
    bench.run(1.1)
    assert not bench.control.refusal
    bench.control.takeoff()
    bench.run(2)
    assert "armed by someone else" in bench.control.refusal and not bench.autopilot.commands


@pytest.mark.parametrize("after_s", np.arange(0.1, 3.2, 0.5))
def test_a_landing_at_any_moment_of_the_take_off_ends_disarmed(bench, after_s):
    bench.control.takeoff()
    bench.run(after_s)
    bench.control.land()
    bench.run(6)
    assert bench.drone.mode == "landed" and not bench.autopilot.armed


@pytest.mark.parametrize("doing", ["taking_off", "flying", "landing"])
def test_the_mode_is_never_retaken_from_the_pilot(bench, doing):
    control, autopilot = bench.control, bench.autopilot
    control.takeoff()
    bench.run(15, until="taking_off" if doing == "taking_off" else "flying")
    bench.run(0.6)
    if doing == "landing":
        control.land()
        bench.run(0.3)
    autopilot.flip_switch(autopilot.PILOT_MODE)
    bench.run(0.2)
    commands = list(autopilot.commands)
    for order in (control.land, control.break_off, control.takeoff):
        order()
        bench.run(1, Command(0, np.ones(3)))
    assert control.piloted and autopilot.commands == commands and bench.speed < 0.3


def test_the_mode_is_not_asked_for_while_a_take_over_could_go_unheard(bench):
    bench.fly()
    bench.autopilot.mute = True
    bench.autopilot.flip_switch(bench.autopilot.PILOT_MODE)
    bench.run(0.4)
    bench.control.land()
    bench.run(3)
    assert bench.autopilot.mode == bench.autopilot.PILOT_MODE


@only_px4
def test_px4_s_integer_parameters_are_read_from_their_bytes(bench):
    bench.autopilot.parameters |= {"COM_OF_LOSS_T": 5.0, "COM_LOW_BAT_ACT": 1}
    for name in bench.autopilot.parameters:
        bench.wire.ask_parameter(name)
    bench.run(0.1)
    assert [rule.fault(bench.told.parameters) for rule in bench.told.firmware.failsafes] == [
        "",
        "set COM_OF_LOSS_T to 0.3 to 1, not 5",
        "set COM_LOW_BAT_ACT to 2 (land) or 3 (return), not 1",
    ]


def test_a_pilot_s_own_landing_is_not_broken_off(bench):
    bench.fly()
    bench.autopilot.flip_switch("LAND")
    bench.run(0.3)
    bench.control.land()
    bench.control.break_off()
    bench.run(8, until="landed")
    assert bench.autopilot.modes == [bench.autopilot.GUIDED, "LAND"] and not bench.autopilot.armed


def test_a_pilot_hands_over_by_the_mode_switch(bench):
    autopilot = bench.autopilot
    autopilot.arm()
    autopilot.sticks = np.array([0, 0, 1.5])
    bench.run(3)
    assert bench.control.piloted and bench.control.status == "flying"
    autopilot.flip_switch(autopilot.GUIDED)
    bench.run(2, Command(0, np.array([1.0, 0, 0])))
    assert not bench.control.piloted and bench.moved[0] > 1 and not autopilot.commands


def test_our_own_landing_can_be_broken_off(bench):
    bench.fly()
    bench.run(1, Command(0, np.array([0, 0, 1.0])))
    bench.control.land()
    bench.run(0.5)
    bench.control.break_off()
    bench.run(3, until="flying")
    bench.run(3)
    assert bench.moved[2] > 1 and not bench.control.piloted


def test_an_old_or_unsound_command_is_not_flown(bench):
    bench.fly()
    bench.run(1, Command(0, np.array([2.0, 0, 0])))
    bench.run(1.5, Command(0, np.array([math.nan, 0, 0])))
    assert bench.speed < 0.4 and bench.autopilot.bad_setpoints == 0
    assert bench.autopilot.mode == bench.autopilot.GUIDED


def test_the_failsafes_that_we_ask_for_land_it_when_the_pi_loses_power(bench):
    bench.fly()
    bench.run(1, Command(0, np.array([1.0, 0, 0])))
    bench.powered, before = False, bench.moved
    bench.run(12, until="landed")
    assert math.dist(bench.moved[:2], before[:2]) < 2.5


def test_a_failsafe_is_not_ended_by_our_return(bench):
    bench.fly()
    bench.powered = False
    bench.run(8, until="landing")
    bench.run(1)  # for a heartbeat
    bench.powered = True
    bench.run(0.5)
    assert "own failsafe" in bench.control.failsafe
    bench.run(8, until="landed")
    assert bench.autopilot.modes == [bench.autopilot.GUIDED, "LAND"]


def test_a_failsafe_is_told_from_a_pilot(bench):
    control, autopilot = bench.control, bench.autopilot
    bench.fly()
    autopilot.run_flat()
    bench.run(0.3)
    assert control.piloted and "own failsafe" in control.failsafe
    for mode in (autopilot.PILOT_MODE, "RTL"):  # its state stays critical
        autopilot.flip_switch(mode)
        bench.run(0.3)
        assert control.piloted and not control.failsafe


@only_px4
@pytest.mark.parametrize(("mode", "warns"), [("HOLD", False), ("POSCTL", True)])
def test_a_pilot_can_hand_over_from_hold_or_under_a_warning(bench, mode, warns):
    bench.fly()
    bench.autopilot.flip_switch(mode)
    bench.autopilot.critical = warns
    bench.run(2)
    bench.autopilot.flip_switch("OFFBOARD")
    bench.run(0.3)
    assert not bench.control.piloted


def test_a_slow_take_off_on_long_legs_reaches_its_height(bench):
    bench.autopilot.spool_up_s, bench.autopilot.legs_m = 5.0, 0.4
    bench.fly()
    assert bench.newest(topics.ODOMETRY).position[2] > 1.75 and not bench.control.refusal


@pytest.mark.parametrize(
    ("name", "value"),
    [("FS_GCS_ENABLE", 7), ("BATT_FS_LOW_ACT", 7), ("BATT_FS_LOW_ACT", 5), ("GUID_TIMEOUT", 0.1)],
)
def test_a_failsafe_that_hovers_falls_or_stutters_is_refused(name, value):
    parameters = dict(AUTOPILOTS["ardupilot"].PARAMETERS) | {name: value}
    (fault,) = filter(None, (rule.fault(parameters) for rule in ARDUPILOT.failsafes))
    assert fault.startswith(f"set {name} to")


def test_a_lost_estimate_ends_the_odometry_and_the_take_off(bench):
    bench.control.takeoff()
    bench.run(5, until="taking_off")
    bench.autopilot.aided = False
    bench.run(0.3)
    bench.told.data.clear()
    bench.run(8, until="landed")
    assert "lost its position" in bench.control.refusal
    assert topics.ODOMETRY not in dict(bench.told.data)


def test_the_emergency_stop_works_even_under_a_pilot(bench):
    bench.fly()
    bench.autopilot.flip_switch(bench.autopilot.PILOT_MODE)
    bench.run(0.3)
    bench.control.cut_motors()
    bench.run(0.05)
    assert bench.drone.mode == "crashed" and bench.control.status == "crashed"


def test_stamps_leave_out_the_link_s_jitter_and_survive_a_reboot():
    clock, delays = BootClock(), np.random.default_rng(0).exponential(0.05, 200)
    for boot_s, ours in ((500.0, 1000.0), (3.0, 1020.0)):
        for step, delay in enumerate(delays):
            stamp = clock.stamp(round(1000 * (boot_s + step / 20)), ours + step / 20 + delay)
            assert step < 40 or stamp == pytest.approx(ours + step / 20, abs=0.01)
