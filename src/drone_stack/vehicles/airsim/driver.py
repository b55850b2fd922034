"""AirSim as a vehicle. One thread reads it and steers it, and another fetches its pictures."""

import logging
import math
import threading
from collections import deque
from contextlib import suppress

from drone_stack.core import topics
from drone_stack.core.data import Command, Diagnostic
from drone_stack.core.files import shipped
from drone_stack.core.stage import Message
from drone_stack.vehicles.airsim.api import Reading
from drone_stack.vehicles.airsim.cameras import Cameras
from drone_stack.vehicles.airsim.conditions import Conditions
from drone_stack.vehicles.airsim.connecting import USE_OUR_SETTINGS, Connecting
from drone_stack.vehicles.airsim.control import Control
from drone_stack.vehicles.airsim.dialect import MALFORMED
from drone_stack.vehicles.airsim.rpc import RpcError
from drone_stack.vehicles.airsim.settings import AirSimSettings
from drone_stack.vehicles.airsim.telemetry import SimClock, Telemetry
from drone_stack.vehicles.contract import AIRBORNE, Driver, Link

PERIOD_S = 0.05
GONE_AFTER_S = 30.0  # without a reply
GOODBYE_S = 2.0
DIAGNOSTICS_PERIOD_S = 1.0
MAX_UNREAD = 1000  # messages: ten seconds' worth
ALWAYS = (
    *(topics.ODOMETRY, topics.IMU, topics.BATTERY, topics.DIAGNOSTICS),
    *(topics.TRUE_ODOMETRY, topics.TRUE_CONTACT),
)


class AirSim(Driver):
    defaults = shipped("config", "airsim.yaml")

    def __init__(self, link: Link) -> None:
        settings: AirSimSettings = link.settings
        self._clock, self._command_s = link.clock, link.vehicle.command_timeout_s
        self._sim_clock = SimClock()
        connecting = Connecting(link.address, settings.vehicle)
        with connecting.explained():
            self._name, self._api = connecting.name, connecting.open()
            self._range_sensor = self._usable(settings.range_sensor)
            self._cameras = Cameras(connecting, link)
            before = self._read()
            for _ in connecting.attempts(self._api, "is paused: resume it"):
                if (first := self._read()).time_s > before.time_s:
                    break
            self._conditions = Conditions(self._api, settings.weather, settings.wind)
        self._api.connection.set_timeout(GONE_AFTER_S)
        seen = [topic for lens in self._cameras.lenses.values() for topic in lens.topics]
        self.sensors = (*seen, *ALWAYS, *([topics.RANGE] if self._range_sensor else []))

        self._telemetry = Telemetry(first, settings.endurance_s)
        self._control = Control(first.airborne, settings.takeoff_height_m, self._command_s)
        self._lock = threading.Lock()  # of `_control`; never held while waiting for AirSim
        self._motors: bool | None = None  # as they were last set
        self._unread: deque[Message] = deque(maxlen=MAX_UNREAD)
        self._objection, self._bad_replies = "", 0
        self._reported_at, self._reported_faults = -math.inf, 0
        self._closing = threading.Event()
        self._steering = threading.Thread(target=self._run, daemon=True)
        self._steering.start()
        threading.Thread(target=self._cameras.run, args=[self._sim_clock], daemon=True).start()

    def sense(self, now: float) -> list[Message]:
        messages = [self._unread.popleft() for _ in range(len(self._unread))]
        if now - self._reported_at >= DIAGNOSTICS_PERIOD_S:
            messages.append(Message(topics.DIAGNOSTICS, self._diagnostic(now)))
        return messages + self._cameras.take()

    @property
    def status(self) -> str:
        return self._control.status

    @property
    def objection(self) -> str:
        return self._objection

    @property
    def piloted(self) -> bool:
        return self._control.piloted

    def takeoff(self) -> None:
        with self._lock:
            if not self._objection:
                self._control.takeoff()

    def move(self, command: Command) -> None:
        with self._lock:
            self._control.move(command)

    def land(self) -> None:
        with self._lock:
            self._control.land()

    def break_off(self) -> None:
        with self._lock:
            self._control.break_off()

    def cut_motors(self) -> None:
        with self._lock:
            self._control.stop("crashed")

    def close(self) -> None:
        self._closing.set()
        self._steering.join(GOODBYE_S)
        self._cameras.close()
        self._api.connection.close()

    def _usable(self, range_sensor: str | None) -> str | None:
        if not range_sensor:
            return None
        with suppress(RpcError):
            if self._api.points_down(range_sensor):
                return range_sensor
        logging.getLogger(__name__).warning(
            "AirSim has no distance sensor '%s' that points down: for the height above ground, %s",
            *(range_sensor, USE_OUR_SETTINGS),
        )
        return None

    def _read(self) -> Reading:
        asked, reading = self._clock(), self._api.read(self._range_sensor)
        self._sim_clock.observe(reading.time_s, asked, self._clock())
        return reading

    def _run(self) -> None:
        try:
            due = self._clock()
            while not self._closing.wait(due - self._clock()):
                due = max(due + PERIOD_S, self._clock())
                try:
                    self._exchange()
                except (RpcError, *MALFORMED):
                    self._bad_replies += 1
            with suppress(RpcError):
                self._leave()
        except OSError as error:
            self._objection = f"{self._name} is gone ({error.strerror or error}): start it again"
            self.cut_motors()  # all that is left to do is to end the flight

    def _exchange(self) -> None:
        self._set_motors()
        reading, control = self._read(), self._control
        if not (seconds := self._telemetry.advance(reading)):
            return
        with self._lock:
            may_touch_down = control.status != "flying" or control.piloted
            order = control.step(self._clock(), reading, seconds)
        stamp = self._sim_clock(reading.time_s)
        self._unread.extend(self._telemetry.messages(stamp, may_touch_down))
        if order:
            self._api.move(*order, self._command_s)
        self._conditions.blow(seconds * (control.status in AIRBORNE))

    def _set_motors(self) -> None:
        wanted = self._control.motors
        if wanted not in (None, self._motors):
            obeyed = self._api.set_motors(bool(wanted))
            if not obeyed and self.status == "taking_off":
                self._objection = f"{self._name} refuses to arm: set AllowAPIAlways in its settings"
                with self._lock:
                    self._control.stop("landed")
        self._motors = wanted

    def _leave(self) -> None:
        self._set_motors()
        self._conditions.clear()
        if self._motors:
            self._api.land_alone()
        self._api.connection.call("ping")  # so that all has been read before we hang up

    def _diagnostic(self, now: float) -> Diagnostic:
        skipped, bad = self._cameras.skipped, self._bad_replies
        sound = skipped + bad == self._reported_faults and not self._objection
        self._reported_at, self._reported_faults = now, skipped + bad
        counts = f"{skipped} empty pictures and {bad} bad replies so far; battery is flying time"
        return Diagnostic(now, "airsim", sound, self._objection or counts)
