"""What is new since teaching: a small network compares the way ahead with a keyframe's."""

from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.files import shipped
from drone_stack.core.geometry import Array
from drone_stack.perception.model_file import Model, for_this_processor
from drone_stack.perception.obstacles.views import STRIP, Strip, View

SMALL = STRIP.scaled(STRIP.width // 2, STRIP.height // 2)  # what the network sees and marks
BACKGROUND = 1.5  # in ranges: the depth at which the two pictures are lined up


def pair_of(strip: Strip, taught: View, range_m: float) -> Array:
    """The network's input: the live strip, above the same strip of a keyframe."""
    both = np.vstack([strip.image, strip.seen_by(taught, BACKGROUND * range_m)])
    return resize(both, SMALL.width, 2 * SMALL.height)


class ChangeFinder:
    def __init__(self, path: Path | None = None) -> None:
        path = path or for_this_processor(shipped("models", "obstacles.tflite"))
        self._network = Model(path, "obstacles")

    def __call__(self, strip: Strip, taught: View, range_m: float) -> Array:
        """For each pixel of STRIP, the log odds that it shows something new and within range."""
        odds = self._network(pair_of(strip, taught, range_m))["new"]
        return cv2.resize(odds, (STRIP.width, STRIP.height), interpolation=cv2.INTER_LINEAR)
