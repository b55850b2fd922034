"""An autopilot, kept in touch with by one thread."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core import topics
from drone_stack.core.data import Diagnostic
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.mavlink.control import Control
from drone_stack.vehicles.pi.mavlink.firmware import FIRMWARES
from drone_stack.vehicles.pi.mavlink.telemetry import Telemetry
from drone_stack.vehicles.pi.mavlink.wire import Wire

RATES_HZ = {
    "EXTENDED_SYS_STATE": 5,
    "SYS_STATUS": 10,
    "ATTITUDE": 20,
    "LOCAL_POSITION_NED": 20,
    "SCALED_IMU": 10,
    "DISTANCE_SENSOR": 10,
}
ESTIMATOR_HZ = 5
MULTICOPTERS = (
    mavlink.MAV_TYPE_TRICOPTER,
    mavlink.MAV_TYPE_QUADROTOR,
    mavlink.MAV_TYPE_HEXAROTOR,
    mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_DECAROTOR,
    mavlink.MAV_TYPE_DODECAROTOR,
)
STEP_S = 0.02
CHORES_S = 1.0
SETTLE_S = 1.5  # for a healthy autopilot to answer all that is asked at the start
CLOSE_S = 1.0
GONE_S = 3.0  # another device on the link, after its last heartbeat


class Autopilot:
    sensors: tuple[Topic[Any], ...] = (topics.ODOMETRY, topics.IMU, topics.RANGE, topics.BATTERY)

    def __init__(self, address: str, link: Link) -> None:
        self._wire, self._link = Wire(address), link
        self._lock = threading.RLock()
        self._failure = ""  # why there is no link
        self._found = self._closed = False
        self._chores_at, self._sensed_at = -math.inf, math.inf
        self._others: dict[int, float] = {}  # by system id: when another device last beat under it
        self._telemetry: Telemetry
        self._control: Control
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def connect(self, deadline: float) -> None:
        def answers() -> bool:
            return self._found and self._telemetry.hears("EXTENDED_SYS_STATE", self._link.clock())

        _await(lambda: answers() or bool(self._failure), deadline)
        if not answers():
            deaf = "is heard, but does not answer: check the wire from the Pi's TX to its RX"
            silent = (
                "is silent: check its power, wires and baud rate, and that the port is MAVLink 2"
            )
            cause = self._failure or (deaf if self._found else silent)
            raise DroneStackError(f"the autopilot at {self._wire.address} {cause}")
        settled_by = min(deadline, time.monotonic() + SETTLE_S)
        _await(lambda: not self._unfit(), settled_by)

    def order(self, order: Callable[[Control], None]) -> None:
        with self._lock:
            order(self._control)

    @property
    def status(self) -> str:
        with self._lock:
            return self._control.status

    @property
    def piloted(self) -> bool:
        with self._lock:
            return self._control.piloted

    @property
    def failsafe(self) -> str:
        with self._lock:
            return self._control.failsafe

    @property
    def objection(self) -> str:
        with self._lock:
            return self._control.refusal or self._unfit()

    def sense(self, now: float) -> list[Message]:
        with self._lock:
            self._sensed_at = self._link.clock()
            data = list(self._telemetry.data)
            self._telemetry.data.clear()
        return data

    def health(self, now: float) -> Diagnostic:
        fault, firmware = self._unfit(), self._telemetry.firmware
        ranging = "a" if self._telemetry.hears("DISTANCE_SENSOR", now) else "no"
        sound = f"{firmware.name}: velocity estimate, failsafes set, {ranging} rangefinder"
        return Diagnostic(now, "autopilot", not fault, fault or sound)

    def close(self) -> None:
        """A drone that we were flying is told to land."""
        if self._found and self._control.in_charge:
            self.order(Control.land)
            told = self._telemetry
            _await(
                lambda: not (told.armed and told.mode == told.firmware.guided.reported),
                time.monotonic() + CLOSE_S,
            )
        self._closed = True
        self._thread.join(CLOSE_S)

    def _unfit(self) -> str:
        told, now = self._telemetry, self._link.clock()
        name = told.firmware.name
        if not told.hears("HEARTBEAT", now):
            return f"{name} at {self._wire.address} has gone silent: check its power and wires"
        if not (told.knows_velocity(now) and told.odometry):
            return f"{name} has no velocity estimate: it needs optical flow or a GPS fix"
        faults = [rule.fault(told.parameters) for rule in told.firmware.failsafes]
        if any(faults):
            return f"{name}'s own failsafes are not set: {'; '.join(filter(None, faults))}"
        if told.watched_id and now - self._others.get(told.watched_id, -math.inf) < GONE_S:
            return (
                f"another device has system id {told.watched_id}, and would hide the Pi's silence: "
                f"set {' or '.join(told.firmware.watched_id)} to an id for the Pi alone"
            )
        if not told.knows_charge:
            return f"{name} does not know its battery's charge: set up its battery monitor"
        return ""

    def _run(self) -> None:
        stepped_at = -math.inf
        while not self._closed:
            messages = self._receive()
            with self._lock:
                now = self._link.clock()
                for message in messages:
                    self._take_in(message, now)
                if now - self._chores_at >= CHORES_S:
                    self._chores_at = now
                    self._do_chores(now)
                if self._found and now - stepped_at >= STEP_S:
                    stepped_at = now
                    self._step(now)
        self._wire.close()

    def _receive(self) -> list[Any]:
        try:
            return self._wire.receive(2 * STEP_S)
        except (OSError, ValueError) as error:  # the second for a baud rate that the port lacks
            self._failure = (
                f"cannot be opened ({error}): check the address, "
                "that nothing else uses it, and for a serial port that you are in group dialout"
            )
            time.sleep(10 * STEP_S)
            return []

    def _take_in(self, message: Any, now: float) -> None:
        source = (message.get_srcSystem(), message.get_srcComponent())
        beats = message.get_type() == "HEARTBEAT"
        if beats and not self._found:
            self._meet(message, source)
        if self._found and source == self._wire.target:
            self._telemetry.take_in(message, now)
        elif beats:
            self._others[source[0]] = now

    def _meet(self, heartbeat: Any, source: tuple[int, int]) -> None:
        if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_INVALID:  # a ground station, or a gimbal
            return
        if heartbeat.autopilot not in FIRMWARES or heartbeat.type not in MULTICOPTERS:
            self._failure = "is not a multicopter on PX4 or ArduPilot: connect to one"
            return
        self._wire.aim_at(*source)
        self._telemetry = Telemetry(FIRMWARES[heartbeat.autopilot])
        self._control = Control(self._wire, self._telemetry, self._link)
        self._found, self._chores_at = True, -math.inf

    def _do_chores(self, now: float) -> None:
        """Ask again for whatever comes too seldom: a request can be lost, or a reboot forget it."""
        # If we cannot hear it, we cannot land it, and our silence sets its own failsafe off.
        if not self._found or self._telemetry.hears("HEARTBEAT", now):
            self._wire.heartbeat()
        if not self._found:
            return
        told = self._telemetry
        self._wire.speak_as(told.watched_id or self._wire.target[0])
        for message, rate_hz in (RATES_HZ | {told.firmware.estimator: ESTIMATOR_HZ}).items():
            if told.counts[message] < 0.6 * rate_hz * CHORES_S:
                self._wire.ask_rate(message, rate_hz)
        told.counts.clear()
        for rule in told.firmware.failsafes:
            if not told.armed or rule.fault(told.parameters):  # on the ground they may be changed
                for name in rule.names:
                    self._wire.ask_parameter(name)

    def _step(self, now: float) -> None:
        # This thread's heartbeats would hide a frozen flight from the autopilot's failsafe.
        if self._control.in_charge and now - self._sensed_at > self._link.vehicle.land_after_s:
            self._control.land()
        self._control.step()


def _await(done: Callable[[], bool], deadline: float) -> None:
    while not done() and time.monotonic() < deadline:
        time.sleep(STEP_S)
