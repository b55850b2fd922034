"""Over a drawn floor, with a shoe whose top is nearer to the camera."""

import cv2
import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration, Frame, Range, Status
from drone_stack.core.stage import TICK_S, Inbox, step_if_due
from drone_stack.navigation.floor.settings import FloorSettings
from drone_stack.navigation.floor.stage import FloorCheck

CAMERA = Camera(240, 320, 277, 277, 119.5, 159.5)
SHOE = np.array([[-0.14, -0.06], [0.14, -0.06], [0.14, 0.06], [-0.14, 0.06]])
RNG = np.random.default_rng(0)
CARPET = cv2.resize(RNG.integers(70, 150, (250, 60), np.uint8), None, fx=6, fy=6)


def pixels(points, position, height_m):
    ahead, left = (points - position[:2]).T * CAMERA.fx / (position[2] - height_m)
    return np.column_stack([CAMERA.cx - left, CAMERA.cy - ahead])


def picture(position, shoes, floor):
    corners = np.array([[1.5, 0.6], [1.5, -0.6], [-3.5, 0.6]])
    laid = np.float32([[0, 0], [floor.shape[1], 0], [0, len(floor)]])
    view = cv2.getAffineTransform(laid, np.float32(pixels(corners, position, 0)))
    image = cv2.warpAffine(floor, view, (CAMERA.width, CAMERA.height))
    for x, height_m in shoes:
        outline = np.int32(16 * pixels(SHOE + np.array([x, 0]), position, height_m))
        cv2.fillConvexPoly(image, outline, 40, cv2.LINE_AA, shift=4)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def check(shoes, floor=CARPET, height_m=1.0):
    """Where it ends, and its last status. `shoes` gives their places and heights at a time."""
    stage, inbox, position = FloorCheck(FloorSettings()), Inbox(), np.array([0, 0, height_m])
    inbox.put(topics.MISSION_STATE, Status(0, "landing_safely"))
    inbox.put(topics.DOWN_INFO, Calibration(0, CAMERA))
    for now in np.arange(0, 40, 2 * TICK_S):
        inbox.put(topics.DOWN_IMAGE, Frame(now, picture(position, shoes(now), floor)))
        inbox.put(topics.RANGE, Range(now, position[2]))
        sent = dict(step_if_due(stage, now, inbox))
        if sent[topics.LANDING_STATUS].state != "working":
            return position, sent[topics.LANDING_STATUS]
        position = position + 2 * TICK_S * sent[topics.LANDING_COMMAND].velocity
    raise AssertionError("it never ends")


@pytest.mark.parametrize(
    ("shoes", "least_m", "most_m"),
    [
        (lambda _: [(-0.2, 0.0)], 0.1, 0.4),  # only painted on
        (lambda _: [(-0.2, 0.1)], 0.6, 1.1),
        (lambda now: [(-0.2 + 0.02 * now, 0.0)], 0.4, 1.1),  # flat, but it moves
    ],
)
def test_it_backs_off_what_stands_or_moves_on_the_floor(shoes, least_m, most_m):
    position, status = check(shoes, height_m=1.6)
    assert status.state == "done" and least_m < -position[0] < most_m


@pytest.mark.parametrize(
    ("floor", "shoes", "words"),
    [
        (CARPET, [(-x, 0.1) for x in (0, 0.5, 1, 1.5)], "no bare floor"),
        (np.full_like(CARPET, 110), [], "too little pattern"),
    ],
)
def test_it_gives_up_within_its_distance_and_says_why(floor, shoes, words):
    position, status = check(lambda _: shoes, floor)
    assert status.state == "failed" and words in status.detail and position[0] > -1.4
