"""A window in a process of its own, which is this module.

Qt ends its whole process when the screen is missing or goes away, and hangs in one that has
loaded PyAV. Neither may happen to a flight.
"""

import struct
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array

TITLE = "drone_stack"
SHAPE = struct.Struct("<II")  # height and width, ahead of each picture's BGR bytes
READY = b"ready\n"


class Window:
    """Never makes its caller wait: a picture that comes while it is busy is dropped."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # it stays up for the landing that Ctrl-C asks for
        )
        self._sender = ThreadPoolExecutor(1)
        self._sending: Future[None] | None = None
        if READY not in (self._process.stdout or ()):
            self.close()
            raise DroneStackError("--view cannot open a window: there is no screen (see DISPLAY)")

    @property
    def wants_picture(self) -> bool:
        return self._process.poll() is None and (self._sending is None or self._sending.done())

    def show(self, bgr: Array) -> None:
        if self.wants_picture:
            self._sending = self._sender.submit(self._send, bgr)

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()
            self._sender.shutdown()

    def _send(self, bgr: Array) -> None:
        assert self._process.stdin
        self._process.stdin.write(SHAPE.pack(*bgr.shape[:2]) + bgr.tobytes())
        self._process.stdin.flush()


def _serve() -> None:
    """Until the sender ends or the window is closed."""
    cv2.namedWindow(TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    sys.stdout.buffer.write(READY)
    sys.stdout.flush()
    while shape := sys.stdin.buffer.read(SHAPE.size):
        height, width = SHAPE.unpack(shape)
        raw = sys.stdin.buffer.read(height * width * 3)
        cv2.imshow(TITLE, np.frombuffer(raw, np.uint8).reshape(height, width, 3))
        cv2.waitKey(1)
        if cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) < 1:
            return


if __name__ == "__main__":
    _serve()
