"""The front or the down camera, of any kind."""

import math
import time
from typing import Any

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration, Diagnostic, Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.recordings.live import Newest, is_live, video_captures, without_password
from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.lens import Lens
from drone_stack.vehicles.pi import picamera

SILENT_S = 1.0
REOPEN_S = 1.0


class MountedCamera:
    def __init__(self, name: str, link: Link) -> None:
        """`name` is front or down."""
        self.sensors: tuple[Topic[Any], ...] = topics.CAMERAS[name]
        self._name, self._link = name, link
        self._source: str = self._setting("camera")
        self._title = f"the {name} camera, {without_password(self._source)},"
        self._module = None
        if self._source.startswith(picamera.PREFIX):
            self._module = picamera.PiCamera(self._source, link.vehicle.frame_width)
        elif not is_live(self._source):
            raise DroneStackError(
                f"set pi.{name}_camera to {picamera.PREFIX}N, a USB camera's index or device, "
                f"or a URL, not '{without_password(self._source)}'"
            )
        self._delay_s = 0.0 if self._module else self._setting("delay_s")
        self._quarters = self._setting("turn_deg") // 90 % 4
        self._reader, self._opened_at, self._reopened = self._open(), -math.inf, 0
        self._seen_at = -math.inf

    def connect(self, deadline: float) -> None:
        height, width = self._reader.first(deadline - time.monotonic()).image.shape[:2]
        fov_deg = self._setting("fov_deg") or (self._module and self._module.fov_deg)
        if not (fov_deg or getattr(self._link.vehicle, f"{self._name}_calibration")):
            raise DroneStackError(
                f"{self._title} has a lens that is not known: set pi.{self._name}_fov_deg, "
                f"or vehicle.{self._name}_calibration"
            )
        assumed = Camera.from_fov(width, height, math.radians(fov_deg or 90))  # a file replaces it
        self._lens = Lens(self._name, assumed, self._link.vehicle)
        self._upright = turned(self._lens.camera, self._quarters)
        self._seen_at = self._link.clock()

    def sense(self, now: float) -> list[Message]:
        if (capture := self._reader.take()) is None:
            if self._reader.ended and now - self._opened_at >= REOPEN_S:
                self._reader, self._opened_at = self._open(), now
                self._reopened += 1
            return []
        self._seen_at = now
        stamp = round(capture.stamp + self._link.clock.offset_s - self._delay_s, 6)
        info, (topic, frame) = self._lens.messages(stamp, capture.image)
        image = np.ascontiguousarray(np.rot90(frame.image, -self._quarters))
        return [
            Message(info.topic, Calibration(stamp, self._upright)),
            Message(topic, Frame(stamp, image)),
        ]

    def health(self, now: float) -> Diagnostic:
        silent_s, camera = now - self._seen_at, self._upright
        sound = f"{camera.width} x {camera.height}, {math.degrees(camera.horizontal_fov_rad):.0f}°"
        state = sound if silent_s < SILENT_S else f"no frame for {silent_s:.0f} s"
        text = f"{state}, reopened {self._reopened} times"
        return Diagnostic(now, f"{self._name} camera", silent_s < SILENT_S, text)

    def close(self) -> None:
        self._reader.close()

    def _open(self) -> Newest:
        captures = self._module.captures() if self._module else video_captures(self._source)
        return Newest(self._title, captures)

    def _setting(self, key: str) -> Any:
        return getattr(self._link.settings, f"{self._name}_{key}")


def turned(lens: Camera, quarters: int) -> Camera:
    """The intrinsics of an undistorted picture after so many quarter turns clockwise."""
    for _ in range(quarters):
        lens = Camera(lens.height, lens.width, lens.fy, lens.fx, lens.height - 1 - lens.cy, lens.cx)
    return lens
