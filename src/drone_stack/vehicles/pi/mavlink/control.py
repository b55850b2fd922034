"""Taking off, flying and landing through an autopilot, and giving way to its pilot."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core.data import Command
from drone_stack.core.geometry import Array
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.mavlink.telemetry import SILENT_S, Telemetry
from drone_stack.vehicles.pi.mavlink.wire import Wire

SET_MODE, ARM = mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_CMD_COMPONENT_ARM_DISARM
EVEN_IN_FLIGHT = 21196  # ARM's second parameter
RETRY_S, TRIES = 0.5, 6
STREAM_FIRST_S = 1.1
SETPOINT_PERIOD_S = 0.15  # when no new command comes
CLIMB_SPEED, SLOWEST_CLIMB = 1.0, 0.25  # m/s
SPOOL_UP_S = 8.0  # each waits after arming, and then raises its thrust slowly: up to 5 s
ARRIVED_M = 0.2
LOST_S = 1.0  # without odometry, in a take-off
MODE_POLL_S, MODE_KNOWN_S = 0.15, 0.3
REFUSAL_SHOWN_S = 10.0

Task = Iterator[None]  # yields whenever it has to wait


class _Refused(Exception):
    """The autopilot did not do as asked. The text follows its name."""


class Control:
    """The mode is asked for only on the ground, or to leave a mode that we asked for ourselves."""

    def __init__(self, wire: Wire, telemetry: Telemetry, link: Link) -> None:
        self._wire, self._telemetry, self._firmware = wire, telemetry, telemetry.firmware
        self._link, self._now = link, link.clock
        self._task: Task = iter(())
        self._phase = ""  # taking_off, landing, resuming, stopping, or none
        self._command = Command(-math.inf)
        self._sent_at = self._polled_at = self._refused_at = -math.inf
        self._refusal = ""
        self.in_charge = False  # we lifted it, or have moved it since the pilot let go

    @property
    def piloted(self) -> bool:
        """Whether a pilot or a failsafe flies it."""
        told = self._telemetry
        own_landing = self._phase in ("landing", "resuming") and self._in_land_mode()
        return told.armed and not (self._guided() or own_landing)

    @property
    def failsafe(self) -> str:
        taken = self.piloted and self._telemetry.in_failsafe
        return f"{self._firmware.name}'s own failsafe has taken over" if taken else ""

    @property
    def status(self) -> str:
        told = self._telemetry
        if self._phase == "stopping":
            return "crashed"
        if not told.airborne:  # a landing ends when the motors stand still
            ending = told.armed and (self._phase == "landing" or self._in_land_mode())
            return "landing" if ending and not self.refusal else "landed"
        if self._phase:
            return "taking_off" if self._phase == "taking_off" else "landing"
        if self._in_land_mode() or told.landed_state == mavlink.MAV_LANDED_STATE_LANDING:
            return "landing"
        lifting = told.landed_state == mavlink.MAV_LANDED_STATE_TAKEOFF and not self.in_charge
        return "taking_off" if lifting else "flying"

    @property
    def refusal(self) -> str:
        return self._refusal if self._now() - self._refused_at < REFUSAL_SHOWN_S else ""

    def takeoff(self) -> None:
        if self._phase or self._telemetry.airborne:
            return
        if self._telemetry.armed:
            self._refuse("was armed by someone else: disarm it first")
        else:
            self._begin("taking_off", self._take_off())

    def move(self, command: Command) -> None:
        if command.finite and self._guided() and self.status == "flying":
            self.in_charge = True
            self._steer(command.velocity, command.yaw_rate)

    def land(self) -> None:
        under_way = self._telemetry.armed or self._phase == "taking_off"
        if under_way and not self.piloted and self._phase not in ("landing", "stopping"):
            self._begin("landing", self._land())

    def break_off(self) -> None:
        if self._phase == "taking_off" and self._telemetry.airborne:
            self._phase, self._task = "", iter(())
            self._steer(np.zeros(3))
        elif self._phase == "landing" and self._telemetry.airborne:
            self._begin("resuming", self._resume())

    def cut_motors(self) -> None:
        if self._phase != "stopping":
            self._begin("stopping", self._stop())

    def step(self) -> None:
        """Many times a second."""
        told, now = self._telemetry, self._now()
        if self.piloted and self._phase != "stopping":
            self._phase, self._task, self.in_charge = "", iter(()), False
            self._command = Command(-math.inf)
        try:
            next(self._task)
        except StopIteration:
            self._phase = ""
        except _Refused as refusal:
            quote = f' ("{told.warning}")' if told.warning else ""
            self._refuse(f"{refusal}{quote}: see its ground station")
            self._begin("landing", self._land())
        if self.in_charge and not (self._phase or told.airborne):  # it was flown onto the ground
            self.land()
        self.in_charge &= told.armed or self._phase == "taking_off"
        if (told.armed or self._phase) and now - self._polled_at >= MODE_POLL_S:
            self._polled_at = now  # PX4 lets nobody raise its heartbeat's rate above 1 Hz
            self._wire.command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        if self._streams() and now - self._sent_at >= SETPOINT_PERIOD_S:
            fresh = now - self._command.stamp <= self._link.vehicle.command_timeout_s
            self._send(self._command if fresh else Command(now))

    def _refuse(self, why: str) -> None:
        self._refusal, self._refused_at = f"{self._firmware.name} {why}", self._now()

    def _streams(self) -> bool:
        told, needed = self._telemetry, self._firmware.lives_on_setpoints
        if self._phase == "taking_off":  # it would cancel ArduPilot's own, which can end short
            return needed or told.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        if self._phase == "resuming":
            return needed
        if self.piloted:  # for a hand-over; but it would end PX4's failsafe
            saving_itself = told.critical and told.mode in self._firmware.failsafe_modes
            return needed and self._link.autonomous and not saving_itself
        return self.status == "flying" and (self.in_charge or self._link.autonomous)

    def _guided(self) -> bool:
        return self._telemetry.mode == self._firmware.guided.reported

    def _in_land_mode(self) -> bool:
        return self._telemetry.mode == self._firmware.land.reported

    def _steer(self, velocity: Array, yaw_rate: float = 0.0) -> None:
        self._command = Command(self._now(), velocity, yaw_rate)
        self._send(self._command)

    def _send(self, command: Command) -> None:
        self._sent_at = self._now()
        self._wire.setpoint(command)

    def _begin(self, phase: str, task: Task) -> None:
        self._phase, self._task, self._command = phase, task, Command(-math.inf)
        self.step()

    def _take_off(self) -> Task:
        told, height_m = self._telemetry, self._link.settings.takeoff_height_m
        self.in_charge, told.warning = True, ""
        if self._firmware.lives_on_setpoints:
            yield from self._wait(STREAM_FIRST_S)
        yield from self._enter_guided()
        yield from self._insist("to arm", lambda: told.armed or not self._guided(), ARM, 1)
        if not self._guided():
            raise _Refused(f"was switched out of {self._firmware.mode_name} mode")
        top = self._height() + height_m
        if not self._firmware.lives_on_setpoints:
            lift = mavlink.MAV_CMD_NAV_TAKEOFF

            def accepted() -> bool:
                return told.airborne or told.results.get(lift) == mavlink.MAV_RESULT_ACCEPTED

            yield from self._insist("to take off", accepted, lift, *[0.0] * 6, height_m)
        deadline = self._now() + SPOOL_UP_S + 2 * height_m / CLIMB_SPEED
        while (left_m := top - self._height()) > ARRIVED_M or not told.airborne:
            if self._now() > deadline or not told.armed:
                raise _Refused(f"did not climb to {height_m:g} m")
            speed = min(max(left_m, SLOWEST_CLIMB), CLIMB_SPEED)
            self._command = Command(self._now(), np.array([0.0, 0.0, speed]))
            yield
        self._steer(np.zeros(3))

    def _height(self) -> float:
        odometry = self._telemetry.odometry
        if odometry is None or self._now() - odometry.stamp > LOST_S:
            raise _Refused("lost its position in the take-off")
        return float(odometry.position[2])

    def _land(self) -> Task:
        """Setpoints end here, so that PX4's failsafe lands it should our request be lost."""
        told, obeyed = self._telemetry, False
        if told.airborne:
            self._send(Command(self._now()))
        while True:
            if not told.airborne:
                self._wire.command(ARM, 0)  # which either refuses in the air
            elif not (obeyed or self._in_land_mode()):
                yield from self._ask(self._guided, SET_MODE, *self._firmware.land.request)
            for _ in self._wait(RETRY_S):
                yield
                obeyed |= self._in_land_mode()
                if obeyed and self._guided() and told.airborne:  # the pilot's switch
                    return
            if not told.armed:
                return

    def _resume(self) -> Task:
        """The wait also lets a request to land, if it is still under way, take effect first."""
        yield from self._wait(STREAM_FIRST_S if self._firmware.lives_on_setpoints else RETRY_S)
        yield from self._enter_guided()

    def _stop(self) -> Task:
        while True:
            self._wire.command(ARM, 0, EVEN_IN_FLIGHT)
            yield from self._wait(SETPOINT_PERIOD_S if self._telemetry.armed else math.inf)

    def _enter_guided(self) -> Task:
        what, request = f"for {self._firmware.mode_name} mode", self._firmware.guided.request
        yield from self._insist(what, self._guided, SET_MODE, *request)

    def _insist(self, what: str, done: Callable[[], bool], command: int, *values: float) -> Task:
        results = self._telemetry.results
        results.pop(command, None)
        for _ in range(TRIES):
            if done():
                return
            yield from self._ask(lambda: not done(), command, *values)
            yield from self._wait(RETRY_S, done)
        if not done():
            verb = "refused" if command in results else "ignored"
            raise _Refused(f"{verb} {TRIES} requests {what}")

    def _ask(self, wanted: Callable[[], bool], command: int, *values: float) -> Task:
        """Only just after a heartbeat: later, a pilot may have taken over unheard."""
        yield from self._wait(SILENT_S, self._knows_mode)
        if self._knows_mode() and wanted():
            self._wire.command(command, *values)

    def _knows_mode(self) -> bool:
        return self._telemetry.hears("HEARTBEAT", self._now(), MODE_KNOWN_S)

    def _wait(self, seconds: float, done: Callable[[], bool] = lambda: False) -> Task:
        until = self._now() + seconds
        while self._now() < until and not done():
            yield
