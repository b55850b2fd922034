"""The Tello behind the vehicle contract."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Battery, Command, Diagnostic, Range
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.core.stage import Message
from drone_stack.vehicles.contract import Driver, Link
from drone_stack.vehicles.tello.cameras import Cameras
from drone_stack.vehicles.tello.climb_trim import ClimbTrim
from drone_stack.vehicles.tello.fit import fit_traits
from drone_stack.vehicles.tello.hop import Hop
from drone_stack.vehicles.tello.odometer import Odometer, level_velocity, sticks_for
from drone_stack.vehicles.tello.radio import JOIN_WIFI, Radio
from drone_stack.vehicles.tello.session import Session
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.state import State
from drone_stack.vehicles.tello.traits import TYPICAL, Traits, traits_file
from drone_stack.vehicles.tello.watch import Watch

SENSORS = (
    *topics.CAMERAS["front"],
    *(topics.ODOMETRY, topics.RANGE, topics.BATTERY, topics.DIAGNOSTICS),
)
REPORT_PERIOD_S = 1.0
NO_DOWN_CAMERA = "this Tello has no down camera"
WRONG_WAY = (
    "the Tello's velocities point away from its sticks, so their sign or frame is wrong, "
    f"or a draught carries it off: run {Traits.command}"
)
REMEDIES = {
    "motor stop": "charge it, and see that the propellers turn freely",
    "no valid imu": "give it more light and a patterned floor, or calibrate its IMU in its app",
}


class Tello(Driver):
    defaults = shipped("config", "tello.yaml")

    def __init__(self, link: Link) -> None:
        self._link, self._clock = link, link.clock
        self._settings: TelloSettings = link.settings or TelloSettings()
        self._file = traits_file(self._settings)
        saved = Traits.read(self._file)
        self._calibrated, self._traits = saved is not None, saved or TYPICAL
        self._odometer, self._watch, self._trim = Odometer(self._traits), Watch(), ClimbTrim()
        self._report_at, self._lacks_down = -math.inf, False
        with ExitStack() as opened:
            self._cameras = Cameras(self._settings, link.vehicle)
            opened.callback(self._cameras.video.close)
            radio = Radio(link.address, self._settings, link.clock)
            self._session = Session(radio, self._cameras, link.clock)
            opened.callback(self._session.close)
            self._session.greet(self._settings)
            self._opened = opened.pop_all()
        self._flight = self._session.flight
        self.sensors = SENSORS + topics.CAMERAS["down"] * self._cameras.has_down

    def sense(self, now: float) -> list[Message]:
        messages = [message for state in self._session.read() for message in self._tell(state)]
        messages += self._cameras.sense(self._traits.video_delay_s)
        self._session.keep_up(now)
        if now >= self._report_at:
            self._report_at = now + REPORT_PERIOD_S
            messages.append(Message(topics.DIAGNOSTICS, self._health(now)))
        return messages

    @property
    def status(self) -> str:
        return self._flight.status

    @property
    def objection(self) -> str:
        if unfit := self._unfitness():
            return unfit
        if self._link.autonomous and not self._calibrated:
            return f"the Tello is not calibrated ({self._file} is missing): run {Traits.command}"
        return WRONG_WAY if self._watch.alarmed else ""

    def takeoff(self) -> None:
        if not self.objection:
            self._flight.takeoff(self._clock())

    def move(self, command: Command) -> None:
        now, command = self._clock(), command if command.finite else Command(command.stamp)
        self._watch.commanded(now, command.velocity)
        *level, climb = command.velocity
        trimmed = Command(now, np.array([*level, self._trim.trimmed(now, climb)]), command.yaw_rate)
        self._flight.move(now, sticks_for(trimmed, self._traits))

    def land(self) -> None:
        self._flight.land(self._clock())

    def break_off(self) -> None:
        self._flight.break_off()

    def look(self, camera: str) -> None:
        self._lacks_down = camera == "down" and not self._cameras.has_down
        if not self._lacks_down:
            self._cameras.look(camera)

    def cut_motors(self) -> None:
        self._flight.cut_motors(self._clock())

    def calibrate(self, say: Callable[[str], None], confirm: Callable[[str], None]) -> None:
        confirm(
            "The Tello will take off, turn, and fly up to 1.5 m each way, for 40 s. It needs 2.5 m "
            "of clear, level, patterned floor all round, good light, and things to look at."
        )
        self._session.wait(REPORT_PERIOD_S / 2)  # for news: the answer may have taken minutes
        if unfit := self._unfitness():
            raise DroneStackError(unfit)
        log = Hop(self._session, self._unfitness, say).fly()
        traits = fit_traits(log)
        traits.write(self._file)
        for name, value in traits.model_dump(exclude={"version"}).items():
            say(f"{name}: {value}")
        say(f"saved in {self._file}")

    def close(self) -> None:
        self._opened.close()

    def _unfitness(self) -> str:
        """Why it cannot fly now, whoever the pilot."""
        now, state, least = self._clock(), self._flight.state, self._settings.least_battery
        if state is None or self._session.silent(now):
            return f"{self._session.radio.name} has fallen silent: {JOIN_WIFI}"
        if state.battery < least:
            return f"the Tello's battery is at {state.battery:.0%}: charge it to over {least:.0%}"
        if reply := self._flight.refusal(now):
            known = (remedy for words, remedy in REMEDIES.items() if words in reply.lower())
            remedy = next(known, "stand it level, and switch it off and on")
            return f"the Tello answered takeoff with '{reply}': {remedy}"
        return ""

    def _tell(self, state: State) -> Iterator[Message]:
        if self.status == "flying":
            self._watch.measured(state.stamp, level_velocity(state, self._traits))
        if not self._watch.alarmed:  # without odometry the mission hovers, then lands
            odometry = self._odometer.update(state, self._flight.aloft)
            if self._link.autonomous and state.range_m < math.inf:
                self._trim.measured(state.stamp, float(odometry.position[2]))
            yield Message(topics.ODOMETRY, odometry)
        yield Message(topics.RANGE, Range(state.stamp, state.range_m))
        yield Message(topics.BATTERY, Battery(state.stamp, state.battery))

    def _health(self, now: float) -> Diagnostic:
        faults = {
            "the Tello's state has stopped": self._session.silent(now),
            WRONG_WAY: self._watch.alarmed,
            NO_DOWN_CAMERA: self._lacks_down,
        }
        fault = next((text for text, present in faults.items() if present), None)
        decoder = self._cameras.video.decoder
        counts = (
            f"{decoder.frames} {decoder.camera} frames, {decoder.damaged} damaged; "
            f"{self._session.unreadable} unreadable datagrams"
        )
        return Diagnostic(now, "tello", fault is None, fault or counts)
