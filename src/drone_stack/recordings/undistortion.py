"""A real lens's pictures as an ideal lens would have taken them."""

from dataclasses import replace
from pathlib import Path

import cv2

from drone_stack.core.camera import Camera, resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.recordings.calibration import read_calibration

SHAPE_TOLERANCE = 0.01


def calibration_for(file: Path, width: int, height: int) -> Camera:
    """The file's camera for pictures of this size, which must have its shape."""
    camera = read_calibration(file)
    if abs(camera.width * height / camera.height / width - 1) > SHAPE_TOLERANCE:
        raise DroneStackError(
            f"{file} is for {camera.width} x {camera.height} pictures, but the camera gives "
            f"{width} x {height}: calibrate it in that shape"
        )
    return camera.scaled(width, height)


class Undistortion:
    def __init__(self, real: Camera) -> None:
        self.camera, self._maps = replace(real, distortion=()), None
        if any(real.distortion):
            self.camera, self._maps = real.undistorted()

    def __call__(self, picture: Array) -> Array:
        """`picture`, of any size, as `camera` sees it."""
        image = resize(picture, self.camera.width, self.camera.height)
        if self._maps is None:
            return image
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
