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


class VehicleStage(Stage):
    inputs = (
        topics.COMMAND,
        topics.TELEOP_COMMAND,
        topics.VEHICLE_TAKEOFF,
        topics.VEHICLE_LAND,
        topics.VEHICLE_RESUME,
        topics.VEHICLE_EMERGENCY,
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
        if vehicle.status in AIRBORNE and not shadow:
            self._land("its driver was restarted in the air")

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        self._stopped |= bool(inbox.new(topics.VEHICLE_EMERGENCY))
        if self._stopped:  # for good, so that no take-off can follow
            self._vehicle.cut_motors()
        else:
            self._obey(now, inbox)
        yield from (message for message in self._vehicle.sense(now) if not self._frozen(message))
        yield Message(topics.VEHICLE_STATUS, self._status(now))

    def close(self) -> None:
        self._vehicle.close()

    def _obey(self, now: float, inbox: Inbox) -> None:
        vehicle, settings = self._vehicle, self._settings
        if self._sticks_moved(now, inbox) and vehicle.status in AIRBORNE:
            self._piloted = True
            if vehicle.status != "flying":
                vehicle.break_off()
        elif inbox.new(topics.VEHICLE_LAND):
            self._land("")
        elif inbox.new(topics.VEHICLE_RESUME):
            self._piloted, self._last_heard = False, now
        elif inbox.new(topics.VEHICLE_TAKEOFF) and vehicle.status == "landed":
            self._piloted, self._landing_cause = False, ""
            vehicle.takeoff()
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
        if self._piloted and not self._shadow and state in AIRBORNE:
            return Status(now, state, topics.PILOTED)
        return Status(now, state, self._landing_cause if state in ("landing", "landed") else "")
