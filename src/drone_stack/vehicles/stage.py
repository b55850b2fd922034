"""A vehicle as a stage. Its watchdog, pilot's override and emergency stop outlive the mission."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Frame, Status
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.vehicles.contract import AIRBORNE, Vehicle
from drone_stack.vehicles.settings import VehicleSettings

TAKEOFF_PERIOD_S = 1.0
RISING_S = 5.0
OUT_OF_REACH_S = 30.0  # without odometry; by then the vehicle's own failsafe has acted
CAMERA_OF_STATE = dict.fromkeys(("landing_safely", "diverting"), "down") | dict.fromkeys(
    ("following", "returning", "exploring", "piloted"), "front"
)


class VehicleStage(Stage):
    inputs = (
        topics.COMMAND,
        topics.TELEOP_COMMAND,
        topics.VEHICLE_TAKEOFF,
        topics.VEHICLE_LAND,
        topics.VEHICLE_RESUME,
        topics.VEHICLE_EMERGENCY,
        topics.MISSION_STATE,
    )

    def __init__(self, vehicle: Vehicle, settings: VehicleSettings, shadow: bool = False) -> None:
        """With `shadow`, `cmd_vel` is never obeyed, nor missed: a person flies."""
        self.outputs = (*vehicle.sensors, topics.VEHICLE_STATUS)
        self._vehicle, self._settings, self._shadow = vehicle, settings, shadow
        self._last_heard = -math.inf  # from whoever is in control
        self._sticks = Command(-math.inf)
        self._piloted = self._stopped = False
        self._landing_cause = ""
        self._last_images: dict[Topic[Any], Array] = {}
        self._camera, self._takeoff_at, self._sensed_at = "front", -math.inf, math.inf
        if vehicle.status in AIRBORNE and not vehicle.piloted:
            self._land("its driver was started in the air")

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self.obey(now, inbox)
        return self.report(now)

    def obey(self, now: float, inbox: Inbox) -> None:
        """The first half of a step, which in real time also runs between ticks."""
        self._stopped |= bool(inbox.new(topics.VEHICLE_EMERGENCY))
        if self._stopped:  # for good, so that no take-off can follow
            self._vehicle.cut_motors()
        elif self._vehicle.piloted and self._vehicle.status in AIRBORNE:
            self._last_heard, self._piloted = now, False
        else:
            self._fly(now, inbox)
        for mission in inbox.new(topics.MISSION_STATE):
            if (camera := CAMERA_OF_STATE.get(mission.state, self._camera)) != self._camera:
                self._camera = camera
                self._vehicle.look(camera)

    def report(self, now: float) -> Iterator[Message]:
        self._sensed_at = min(self._sensed_at, now)
        if self._vehicle.status in AIRBORNE:
            self._takeoff_at = -math.inf
        for message in self._vehicle.sense(now):
            if message.topic is topics.ODOMETRY:
                self._sensed_at = now
            if not self._frozen(message):
                yield message
        yield Message(topics.VEHICLE_STATUS, self._status(now))

    def depends_on_us(self, now: float) -> bool:
        """Whether it is in the air, or about to be, within reach and without a pilot."""
        vehicle = self._vehicle
        in_reach = now - self._sensed_at < OUT_OF_REACH_S
        ours = in_reach and not vehicle.piloted and not self._stopped
        return ours and (self._rising(now) or vehicle.status in AIRBORNE)

    def close(self) -> None:
        self._vehicle.close()

    def _fly(self, now: float, inbox: Inbox) -> None:
        vehicle, settings = self._vehicle, self._settings
        if self._sticks_moved(now, inbox) and vehicle.status in AIRBORNE:
            self._piloted = True
            if vehicle.status != "flying":
                vehicle.break_off()
        elif inbox.new(topics.VEHICLE_LAND):
            if vehicle.status in AIRBORNE or self._rising(now):
                self._land("")
        elif inbox.new(topics.VEHICLE_RESUME):
            self._piloted, self._last_heard = False, now
        elif inbox.new(topics.VEHICLE_TAKEOFF) and vehicle.status == "landed":
            self._take_off(now)
        by_hand = self._piloted
        if vehicle.status != "flying" or (self._shadow and not by_hand):
            self._last_heard = now
            return
        command = self._sticks if by_hand else inbox.latest(topics.COMMAND)
        if command and command.finite and abs(now - command.stamp) <= settings.command_timeout_s:
            self._last_heard = now
            vehicle.move(command)
        elif now - self._last_heard > (
            settings.pilot_silence_s if by_hand else settings.land_after_s
        ):
            self._land(f"no fresh {(topics.TELEOP_COMMAND if by_hand else topics.COMMAND).name}")
        else:
            vehicle.move(Command(now))

    def _sticks_moved(self, now: float, inbox: Inbox) -> bool:
        """Sticks are dated by their arrival: a ground station's clock is not ours."""
        arrived = [sticks for sticks in inbox.new(topics.TELEOP_COMMAND) if sticks.finite]
        if arrived:
            self._sticks = Command(now, arrived[-1].velocity, arrived[-1].yaw_rate)
        held = (
            [self._sticks] if now - self._sticks.stamp <= self._settings.command_timeout_s else []
        )
        moves = (np.abs([*sticks.velocity, sticks.yaw_rate]).max() for sticks in arrived + held)
        return bool(max(moves, default=0.0) > self._settings.stick_deadband)

    def _take_off(self, now: float) -> None:
        if not self._vehicle.objection and now - self._takeoff_at >= TAKEOFF_PERIOD_S:
            self._piloted, self._landing_cause, self._takeoff_at = self._shadow, "", now
            self._vehicle.takeoff()

    def _rising(self, now: float) -> bool:
        """Whether a take-off was asked for that its telemetry does not show yet."""
        return not self._vehicle.objection and now - self._takeoff_at < RISING_S

    def _land(self, cause: str) -> None:
        if self._vehicle.status != "landing":
            self._landing_cause = cause
        self._vehicle.land()

    def _frozen(self, message: Message) -> bool:
        """In the air no two frames are alike. A repeated one is old, whatever its stamp says."""
        topic, datum = message
        if not isinstance(datum, Frame):
            return False
        before, self._last_images[topic] = self._last_images.get(topic), datum.image
        flying = self._vehicle.status == "flying"
        return flying and before is not None and np.array_equal(before, datum.image)

    def _status(self, now: float) -> Status:
        state = self._vehicle.status
        if self._stopped:
            return Status(now, "crashed", "emergency stop")
        if state in AIRBORNE and (failsafe := self._vehicle.failsafe):  # which ends in a landing
            self._landing_cause = failsafe
            return Status(now, "landing", failsafe)
        if (self._piloted or self._vehicle.piloted) and not self._shadow and state in AIRBORNE:
            return Status(now, state, topics.PILOTED)
        if state == "landed" and self._vehicle.objection:
            return Status(now, state, topics.REFUSES + self._vehicle.objection)
        return Status(now, state, self._landing_cause if state in ("landing", "landed") else "")
