"""A real camera's pictures as frames: shrunk once, without distortion, and with intrinsics."""

import dataclasses

import cv2

from drone_stack.core import topics
from drone_stack.core.camera import Camera, resize
from drone_stack.core.data import Calibration, Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Message
from drone_stack.recordings.calibration import read_calibration
from drone_stack.vehicles.settings import VehicleSettings

SHAPE_TOLERANCE = 0.01


class Lens:
    def __init__(self, name: str, assumed: Camera, settings: VehicleSettings) -> None:
        """`name` is front or down. `assumed` has the pictures' shape, and serves without a file."""
        self.topics = topics.CAMERAS[name]
        file = getattr(settings, f"{name}_calibration")
        camera = read_calibration(file) if file else assumed
        if abs(camera.width * assumed.height / camera.height / assumed.width - 1) > SHAPE_TOLERANCE:
            raise DroneStackError(
                f"{file} is for {camera.width} x {camera.height} pictures, but the {name} camera "
                f"gives {assumed.width} x {assumed.height}: calibrate it in that shape"
            )
        width = min(assumed.width, settings.frame_width)
        real = camera.scaled(width, round(assumed.height * width / assumed.width))
        self.camera = dataclasses.replace(real, distortion=())
        self._maps = None
        if any(real.distortion):
            self.camera, self._maps = real.undistorted()

    def messages(self, stamp: float, picture: Array) -> list[Message]:
        """`picture` is RGB or grey, at any size of the assumed shape."""
        image = resize(picture, self.camera.width, self.camera.height)
        if self._maps is not None:
            image = cv2.remap(image, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        image_topic, info_topic = self.topics
        return [
            Message(info_topic, Calibration(stamp, self.camera)),
            Message(image_topic, Frame(stamp, image)),
        ]
