"""The landing paper's rig, a down camera and an IMU, as an endless recording."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.faults import DeviceFaults
from drone_stack.core.stage import TICK_S
from drone_stack.recordings.live import TIMEOUT_S
from drone_stack.recordings.recording import Arrivals, Recording, Wanted
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.camera import MountedCamera
from drone_stack.vehicles.pi.imu.sensor import Mpu6050
from drone_stack.vehicles.pi.part import Part, Parts


class Rig(Recording):
    def __init__(self, link: Link) -> None:
        super().__init__(Path("pi"), topics.DOWN_IMAGE)
        self._link = link
        self.topics.add(topics.DOWN_INFO)
        if link.settings.mpu6050:
            self.topics.add(topics.IMU)

    def _read(self, wanted: Wanted) -> Arrivals:
        makers: list[Callable[[], Part]] = [partial(MountedCamera, "down", self._link)]
        if topics.IMU in wanted.topics:  # first, so that a frame's attitude precedes it
            makers.insert(0, partial(Mpu6050, self._link))
        with closing(Parts(makers)) as parts:
            seen_at, faults = self._link.clock(), DeviceFaults()
            while (now := self._link.clock()) - seen_at < TIMEOUT_S:
                for message in parts.sense(now):
                    if message.topic == topics.DIAGNOSTICS and faults.is_new(message.datum):
                        self.note(f"{message.datum.source}: {message.datum.message}")
                    elif wanted.takes(message.topic, now):
                        yield now, message
                    if message.topic == self.camera:
                        seen_at = self._link.clock()
                time.sleep(max(now + TICK_S - self._link.clock(), 0))
        raise DroneStackError("the down camera stopped sending: check its cable")
