"""A Raspberry Pi as a vehicle. Without an autopilot it only senses."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.core.stage import Message
from drone_stack.vehicles.contract import AIRBORNE, Driver, Link
from drone_stack.vehicles.pi.camera import MountedCamera
from drone_stack.vehicles.pi.imu.sensor import CALIBRATION_S, Mpu6050
from drone_stack.vehicles.pi.part import Part, Parts

if TYPE_CHECKING:
    from drone_stack.vehicles.pi.mavlink.autopilot import Autopilot
    from drone_stack.vehicles.pi.mavlink.control import Control


class Pi(Driver):
    defaults = shipped("config", "pi.yaml")

    def __init__(self, link: Link) -> None:
        self._link = link
        self._autopilot: Autopilot | None = None
        cameras = [name for name in topics.CAMERAS if getattr(link.settings, f"{name}_camera")]
        makers: list[Callable[[], Part]] = [partial(MountedCamera, name, link) for name in cameras]
        if link.address:
            makers.insert(0, partial(self._make_autopilot, link.address))
        elif link.settings.mpu6050:  # in flight, an autopilot knows its attitude far better
            makers.insert(0, partial(Mpu6050, link))
        if not makers:
            raise DroneStackError("this Pi has no parts: set pi.down_camera, or give --address")
        self._parts = Parts(makers, lambda: self.status in AIRBORNE and not self.piloted)
        self.sensors = self._parts.sensors

    def _make_autopilot(self, address: str) -> Part:
        from drone_stack.vehicles.pi.mavlink.autopilot import Autopilot  # pymavlink is slow to load

        self._autopilot = Autopilot(address, self._link)
        return self._autopilot

    def sense(self, now: float) -> Iterator[Message]:
        return self._parts.sense(now)

    @property
    def status(self) -> str:
        return self._autopilot.status if self._autopilot else "landed"

    @property
    def objection(self) -> str:
        if not self._autopilot:
            return "this Pi has no autopilot: give its --address"
        return self._autopilot.objection

    @property
    def piloted(self) -> bool:
        return bool(self._autopilot and self._autopilot.piloted)

    @property
    def failsafe(self) -> str:
        return self._autopilot.failsafe if self._autopilot else ""

    def takeoff(self) -> None:
        if not self.objection:
            self._order(lambda control: control.takeoff())

    def move(self, command: Command) -> None:
        self._order(lambda control: control.move(command))

    def land(self) -> None:
        self._order(lambda control: control.land())

    def break_off(self) -> None:
        self._order(lambda control: control.break_off())

    def cut_motors(self) -> None:
        self._order(lambda control: control.cut_motors())

    def close(self) -> None:
        self._parts.close()

    def calibrate(self, say: Callable[[str], None], confirm: Callable[[str], None]) -> None:
        imu = next((part for part in self._parts.all if isinstance(part, Mpu6050)), None)
        if imu is None:
            raise DroneStackError("only the MPU6050 is calibrated here, and only without --address")
        confirm(f"Stand it level, and leave it still for {CALIBRATION_S:g} s.")
        bias = imu.calibrate()
        gyro = ", ".join(f"{math.degrees(rate):.2f}" for rate in bias.gyro)
        accelerometer = ", ".join(f"{force:.2f}" for force in bias.accelerometer)
        say(f"bias: gyro {gyro} °/s, accelerometer {accelerometer} m/s², in {imu.bias_file}")

    def _order(self, order: Callable[["Control"], None]) -> None:
        if self._autopilot:
            self._autopilot.order(order)
