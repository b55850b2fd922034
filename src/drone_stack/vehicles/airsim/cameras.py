"""AirSim's cameras, on a connection of their own, so that a slow picture delays no telemetry."""

import logging
import threading
from collections.abc import Callable

from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.vehicles.airsim.connecting import USE_OUR_SETTINGS, Connecting
from drone_stack.vehicles.airsim.dialect import MALFORMED
from drone_stack.vehicles.airsim.rpc import RpcError
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.lens import Lens


class Cameras:
    """AirSim draws only when asked. Each `take` asks for the pictures that the next will give."""

    def __init__(self, connecting: Connecting, link: Link) -> None:
        self._api, self._clock = connecting.open(), link.clock
        self._names = {"front": link.settings.front_camera, "down": link.settings.down_camera}
        self.lenses: dict[str, Lens] = {}
        for role in filter(self._names.get, self._names):
            try:
                self.lenses[role] = self._lens(role, connecting, link)
            except RpcError as error:
                lack = f"{connecting.name} has no camera '{self._names[role]}': {USE_OUR_SETTINGS}"
                if role == "front":
                    raise DroneStackError(f"{lack}, or set airsim.front_camera") from error
                logging.getLogger(__name__).warning("%s", lack)
        self.skipped = 0
        self._newest: dict[str, list[Message]] = {}
        self._wanted, self._closed = threading.Event(), False

    def take(self) -> list[Message]:
        self._wanted.set()
        return [message for role in self.lenses for message in self._newest.pop(role, [])]

    def run(self, stamp_of: Callable[[float], float]) -> None:
        """Until `close`, or until the connection is lost. `stamp_of` reads AirSim's times."""
        # No timeout: asking again would tie up more of the five threads that AirSim answers with.
        self._api.connection.set_timeout(None)
        while self._wanted.wait() and not self._closed:
            self._wanted.clear()
            try:
                self._fetch(stamp_of)
            except (RpcError, *MALFORMED):
                self.skipped += len(self.lenses)
            except OSError:
                return

    def close(self) -> None:
        self._closed = True
        self._wanted.set()
        self._api.connection.close()

    def _fetch(self, stamp_of: Callable[[float], float]) -> None:
        pictures = self._api.pictures([self._names[role] for role in self.lenses])
        for (role, lens), picture in zip(self.lenses.items(), pictures, strict=True):
            if picture is None:
                self.skipped += 1
            else:
                stamp = min(stamp_of(picture.time_s), self._clock())
                self._newest[role] = lens.messages(stamp, picture.image)

    def _lens(self, role: str, connecting: Connecting, link: Link) -> Lens:
        name, picture = self._names[role], None
        failure = f"gives only empty pictures from camera '{name}': show its window, or restart it"
        for _ in connecting.attempts(self._api, failure):
            if picture := self._api.pictures([name])[0]:
                break
        assert picture
        height, width = picture.image.shape[:2]
        return Lens(role, self._api.intrinsics(name, width, height), link.vehicle)
