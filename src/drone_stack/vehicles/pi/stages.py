"""The nodes `camera` and `imu`: one part of a Pi each, without the vehicle."""

from collections.abc import Callable, Iterator

from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.camera import MountedCamera
from drone_stack.vehicles.pi.imu.sensor import Mpu6050
from drone_stack.vehicles.pi.part import Part, Parts


class _PartStage(Stage):
    def __init__(self, make: Callable[[], Part]) -> None:
        self._parts = Parts([make])
        self.outputs = self._parts.sensors

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        return self._parts.sense(now)

    def close(self) -> None:
        self._parts.close()


class CameraStage(_PartStage):
    def __init__(self, link: Link) -> None:
        """The front camera if `pi.front_camera` is set, else the down camera."""
        name = "front" if link.settings.front_camera else "down"
        super().__init__(lambda: MountedCamera(name, link))


class ImuStage(_PartStage):
    def __init__(self, link: Link) -> None:
        super().__init__(lambda: Mpu6050(link))
