"""A live camera, by index, device or URL, as an endless recording."""

import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import cv2

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.quiet import native_chatter_muted
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Arrivals, Recording, Wanted

TIMEOUT_MS = 5000


def is_live(source: str) -> bool:
    if source.startswith("/dev/v"):
        return True
    return bool(re.fullmatch(r"[0-9]{1,3}|[a-z]+://.+", source)) and not Path(source).exists()


class LiveCamera(Recording):
    """A slow reader gets the newest frame, not a growing backlog."""

    def __init__(self, source: str, camera: Topic[Frame]) -> None:
        self._source = source
        self._name = re.sub(r"//.*@", "//", source)  # a password stays out of messages
        super().__init__(Path(self._name), camera)

    def _open(self) -> cv2.VideoCapture:
        with native_chatter_muted():
            if "://" in self._source:
                limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS]
                limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
                return cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, limits)
            if self._source.isdigit():
                return cv2.VideoCapture(int(self._source))
            return cv2.VideoCapture(self._source)

    def _read(self, wanted: Wanted) -> Arrivals:
        if not wanted.topics:
            return
        capture = self._open()
        if not capture.isOpened():
            raise DroneStackError(f"camera {self._name} cannot be opened: is it on, and free?")
        frames: SimpleQueue[Frame | None] = SimpleQueue()
        stop = threading.Event()
        grabber = threading.Thread(target=_grab, args=(capture, frames, stop), daemon=True)
        grabber.start()
        try:
            if (frame := frames.get()) is None:
                raise DroneStackError(f"camera {self._name} sends no frames")
            while frame is not None:
                if wanted.takes(self.camera, frame.stamp):
                    yield frame.stamp, Message(self.camera, frame)
                frame = frames.get()
            self.note("the camera stopped sending")
        finally:
            stop.set()
            grabber.join()


def _grab(
    capture: cv2.VideoCapture, frames: SimpleQueue[Frame | None], stop: threading.Event
) -> None:
    start = time.monotonic()
    try:
        while not stop.is_set() and (bgr := capture.read()[1]) is not None:
            frame = Frame(time.monotonic() - start, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            with suppress(Empty):
                frames.get_nowait()
            frames.put(frame)
    finally:
        frames.put(None)
        capture.release()
