"""The one video stream, as the frames of whichever camera is wanted."""

import math
from collections.abc import Callable

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration
from drone_stack.core.stage import Message
from drone_stack.vehicles.lens import Lens
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.video import DOWN_WIDTH, Picture, Video

FRONT = Camera.from_fov(960, 720, math.radians(55))
DOWN_HEIGHT = 240  # some Tellos pad the picture below that
ASK_AGAIN_S = 0.6


class Cameras:
    def __init__(self, settings: TelloSettings, vehicle: VehicleSettings) -> None:
        self._left_turns = -settings.down_turn_deg // 90
        focal = Camera.from_fov(DOWN_WIDTH, DOWN_HEIGHT, math.radians(settings.down_fov_deg)).fx
        width, height = (DOWN_WIDTH, DOWN_HEIGHT)[:: -1 if self._left_turns % 2 else 1]
        down = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._front, self._down = Lens("front", FRONT, vehicle), Lens("down", down, vehicle)
        self.video = Video()
        self.has_down = False
        self._ask_at, self._asked = -math.inf, 0

    @property
    def wanted(self) -> str:
        return self.video.decoder.camera

    def look(self, camera: str) -> None:
        if camera != self.wanted:
            self.video.look(camera)
            self._ask_at, self._asked = -math.inf, 0

    def keep_streaming(self, now: float, send: Callable[[str], None]) -> None:
        """Ask for the wanted camera for as long as its pictures do not come."""
        if now >= self._ask_at:
            switch = [f"downvision {int(self.wanted == 'down')}"] * self.has_down
            requests = [*switch, "streamon"]
            send(requests[self._asked % len(requests)])
            self._ask_at, self._asked = now + ASK_AGAIN_S, self._asked + 1

    def sense(self, delay_s: float) -> list[Message]:
        picture = self.video.take()
        if picture is None:
            return []
        self._ask_at = picture.arrived + ASK_AGAIN_S
        return self._messages(picture, round(picture.arrived - delay_s, 6))

    def _messages(self, picture: Picture, stamp: float) -> list[Message]:
        if self.wanted == "down":
            image = self.video.pixels(picture.frame, DOWN_WIDTH)[:DOWN_HEIGHT]
            return self._down.messages(stamp, np.rot90(image, self._left_turns).copy())
        image = self.video.pixels(picture.frame, self._front.camera.width)
        # The pre-flight check knows a down camera by its intrinsics.
        standby = Message(topics.DOWN_INFO, Calibration(stamp, self._down.camera))
        return [standby] * self.has_down + self._front.messages(stamp, image)
