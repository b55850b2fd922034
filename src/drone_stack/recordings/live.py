"""A live camera, by index, device or URL, as an endless recording."""

import os
import re
import threading
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import cv2

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Arrivals, Recording, Wanted

TIMEOUT_S = 5.0
FIRST_FRAME_S = 7.0
CLOSE_S = 1.0
FFMPEG_QUIET = "-8"

Captures = Generator[Frame, None, None]  # BGR, stamped by time.monotonic


def is_live(source: str) -> bool:
    if source.startswith("/dev/v"):
        return True
    return bool(re.fullmatch(r"[0-9]{1,3}|[a-z]+://.+", source)) and not Path(source).exists()


def without_password(source: str) -> str:
    return re.sub(r"//.*@", "//", source)


def video_captures(source: str) -> Captures:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it would show passwords
    if "://" in source:
        options = [cv2.CAP_PROP_N_THREADS, 1]  # each further thread holds a frame back
        for limit in (cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, cv2.CAP_PROP_READ_TIMEOUT_MSEC):
            options += [limit, round(1000 * TIMEOUT_S)]
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, options)
        remedy = "check its power, address and password"
    else:
        capture = cv2.VideoCapture(int(source)) if source.isdigit() else cv2.VideoCapture(source)
        remedy = "is it plugged in and free, and are you in the group video?"
    try:
        if not capture.isOpened():
            raise DroneStackError(f"cannot be opened: {remedy}")
        while (bgr := capture.read()[1]) is not None:
            yield Frame(time.monotonic(), bgr)
    finally:
        capture.release()


class Newest:
    """Reads a camera in a thread, so that a slow reader gets no backlog, and a hung one no hang."""

    def __init__(self, name: str, captures: Captures) -> None:
        self._name = name
        self._frame: Frame | None = None
        self._error: Exception | None = None
        self._changed = threading.Condition()
        self._closed = self.ended = False
        self._thread = threading.Thread(target=self._read, args=(captures,), daemon=True)
        self._thread.start()

    def first(self, timeout_s: float) -> Frame:
        """Like `take`, but an error names the camera if it gives nothing."""
        if frame := self.take(timeout_s):
            return frame
        if isinstance(self._error, DroneStackError):
            raise DroneStackError(f"{self._name} {self._error}")
        raise self._error or DroneStackError(
            f"{self._name} timed out, sending no frames: check its cable or its network"
        )

    def take(self, timeout_s: float = 0.0) -> Frame | None:
        """The newest frame, in RGB, unless it has been taken already."""
        with self._changed:
            self._changed.wait_for(lambda: self._frame or self.ended, timeout_s)
            frame, self._frame = self._frame, None
        return frame and Frame(frame.stamp, cv2.cvtColor(frame.image, cv2.COLOR_BGR2RGB))

    def close(self) -> None:
        self._closed = True
        self._thread.join(CLOSE_S)

    def _read(self, captures: Captures) -> None:
        try:
            with closing(captures):
                for frame in captures:
                    if self._closed:
                        break
                    with self._changed:
                        self._frame = frame
                        self._changed.notify()
        except Exception as error:  # `first` raises it in the thread that can report it
            self._error = error
        with self._changed:
            self.ended = True
            self._changed.notify()


class LiveCamera(Recording):
    """Stamps count from the first frame."""

    def __init__(self, source: str, camera: Topic[Frame]) -> None:
        self._source = source
        super().__init__(Path(without_password(source)), camera)

    def _read(self, wanted: Wanted) -> Arrivals:
        if not wanted.topics:
            return
        name = f"camera {without_password(self._source)}"
        with closing(Newest(name, video_captures(self._source))) as camera:
            first = camera.first(FIRST_FRAME_S)
            frame: Frame | None = first
            while frame:
                stamp = frame.stamp - first.stamp
                if wanted.takes(self.camera, stamp):
                    yield stamp, Message(self.camera, Frame(stamp, frame.image))
                frame = camera.take(TIMEOUT_S)
            self.note("the camera stopped sending")
