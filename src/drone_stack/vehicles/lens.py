"""A real camera's pictures as frames: shrunk once, without distortion, and with intrinsics."""

import cv2

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration, Frame
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Message
from drone_stack.recordings.undistortion import Undistortion, calibration_for
from drone_stack.vehicles.settings import VehicleSettings


class Lens:
    def __init__(self, name: str, assumed: Camera, settings: VehicleSettings) -> None:
        """`name` is front or down. `assumed` has the pictures' shape, and serves without a file."""
        self.topics = topics.CAMERAS[name]
        file = getattr(settings, f"{name}_calibration")
        real = calibration_for(file, assumed.width, assumed.height) if file else assumed
        width = min(real.width, settings.frame_width)
        self._ideal = Undistortion(real.scaled(width, round(real.height * width / real.width)))
        self.camera = self._ideal.camera

    def messages(self, stamp: float, picture: Array) -> list[Message]:
        """`picture` is RGB or grey, at any size of the assumed shape."""
        image = self._ideal(picture)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        image_topic, info_topic = self.topics
        return [
            Message(info_topic, Calibration(stamp, self.camera)),
            Message(image_topic, Frame(stamp, image)),
        ]
