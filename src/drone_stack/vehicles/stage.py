"""A vehicle as a stage, with the watchdog that outlives the mission."""

import math
from collections.abc import Iterator

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Status
from drone_stack.core.settings import Section, setting
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.vehicles.contract import Vehicle


class VehicleSettings(Section):
    command_timeout_s: float = setting(0.35, "s", "Hover when cmd_vel is older", gt=0, le=1)
    land_after_s: float = setting(3.0, "s", "Land when cmd_vel has been silent so long", gt=0)


class VehicleStage(Stage):
    inputs = (
        topics.COMMAND,
        topics.VEHICLE_TAKEOFF,
        topics.VEHICLE_LAND,
        topics.VEHICLE_EMERGENCY,
    )

    def __init__(self, vehicle: Vehicle, settings: VehicleSettings) -> None:
        self.outputs = (*vehicle.sensors, topics.VEHICLE_STATUS)
        self._vehicle, self._settings = vehicle, settings
        self._last_heard = 0.0

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        vehicle = self._vehicle
        if inbox.new(topics.VEHICLE_EMERGENCY):
            vehicle.cut_motors()
        elif inbox.new(topics.VEHICLE_LAND):
            vehicle.land()
        elif inbox.new(topics.VEHICLE_TAKEOFF):
            vehicle.takeoff()
        if vehicle.status != "flying":
            self._last_heard = now
        else:
            vehicle.move(self._watched(now, inbox.latest(topics.COMMAND)))
            if now - self._last_heard > self._settings.land_after_s:
                vehicle.land()
        yield from vehicle.sense(now)
        yield Message(topics.VEHICLE_STATUS, Status(now, vehicle.status))

    def close(self) -> None:
        self._vehicle.close()

    def _watched(self, now: float, command: Command | None) -> Command:
        """`command` if it is fresh and finite, else hover."""
        if command is None or not abs(now - command.stamp) <= self._settings.command_timeout_s:
            return Command(now)
        if not (np.isfinite(command.velocity).all() and math.isfinite(command.yaw_rate)):
            return Command(now)
        self._last_heard = now
        return command
