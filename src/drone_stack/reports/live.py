"""The `--view` window: the front camera beside a map of the route."""

import math
import time

import cv2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import resize
from drone_stack.core.data import Pose
from drone_stack.core.geometry import Array
from drone_stack.core.stage import Message
from drone_stack.reports.window import Window

SIZE = 480  # the window's height and the map's width, in pixels
SHORTEST_PERIOD_S = 0.05  # a simulator may run far faster than anyone can watch
SMALLEST_MAP_M = 4.0
TRAIL_STEP_M = 0.2
PAPER, INK, ROUTE = (249, 246, 244), (48, 36, 28), (192, 179, 170)  # BGR, as on the report
TRAIL, MARKER = (216, 101, 21), (0, 128, 240)


class Dashboard:
    """What the window shows."""

    def __init__(self) -> None:
        self._camera: Array = np.zeros((3, 4, 3), np.uint8)
        self._route: Array = np.zeros((0, 2))
        self._trail: list[Array] = []
        self._pose: Pose | None = None
        self._state = ""

    def take(self, message: Message) -> None:
        topic, datum = message
        if topic == topics.FRONT_IMAGE:
            self._camera = datum.image
        elif topic == topics.PATH:
            self._route = datum.points[:, :2]
        elif topic == topics.MISSION_STATE:
            self._state = datum.state
        elif topic == topics.POSE:
            self._pose = datum
            if not self._trail or math.dist(self._trail[-1], datum.position[:2]) > TRAIL_STEP_M:
                self._trail.append(datum.position[:2])

    def picture(self) -> Array:
        """BGR, for OpenCV's window."""
        height, width = self._camera.shape[:2]
        camera = resize(self._camera, round(SIZE * width / height), SIZE)
        return np.hstack([cv2.cvtColor(camera, cv2.COLOR_RGB2BGR), self.map()])

    def map(self) -> Array:
        """From above, x to the right and y up."""
        sheet = np.full((SIZE, SIZE, 3), PAPER, np.uint8)
        _write(sheet, self._state, (12, 26))
        trail = np.reshape(self._trail, (-1, 2))
        points = np.vstack([self._route, trail])
        if not len(points):
            return sheet
        low, high = points.min(axis=0), points.max(axis=0)
        scale = 0.82 * SIZE / max(*(high - low), SMALLEST_MAP_M)

        def pixels(xy: Array) -> Array:
            return np.asarray(np.rint((xy - (low + high) / 2) * (scale, -scale) + SIZE / 2), "i4")

        for line, colour, thickness in ((self._route, ROUTE, 5), (trail, TRAIL, 2)):
            if len(line):
                cv2.polylines(sheet, [pixels(line)], False, colour, thickness, cv2.LINE_AA)
        if self._pose:
            angles = self._pose.yaw + np.array([0.0, 2.5, -2.5])
            arrow = np.column_stack([np.cos(angles), np.sin(angles)]) * 11 / scale
            cv2.fillPoly(sheet, [pixels(self._pose.position[:2] + arrow)], MARKER, cv2.LINE_AA)
        bar_m = 10.0 ** math.floor(math.log10(SIZE / 2 / scale))
        cv2.line(sheet, (12, SIZE - 10), (12 + round(bar_m * scale), SIZE - 10), INK, 2)
        _write(sheet, f"{bar_m:g} m", (12, SIZE - 18))
        return sheet


def _write(sheet: Array, text: str, at: tuple[int, int]) -> None:
    cv2.putText(sheet, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, INK, 1, cv2.LINE_AA)


class LiveView:
    """Raises DroneStackError without a screen. Closing the window leaves the flight alone."""

    def __init__(self) -> None:
        self._window = Window()
        self._dashboard = Dashboard()
        self._drawn_at = -math.inf

    def show(self, message: Message) -> None:
        """Takes any message; the camera, route, pose and mission state are drawn."""
        self._dashboard.take(message)
        if time.monotonic() - self._drawn_at >= SHORTEST_PERIOD_S and self._window.wants_picture:
            self._drawn_at = time.monotonic()
            self._window.show(self._dashboard.picture())

    def close(self) -> None:
        self._window.close()
