"""What the ground is made of, pixel by pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.core.geometry import Array
from drone_stack.core.settings import Section, setting, validated
from drone_stack.perception.landing.classes import NAMES, Ground
from drone_stack.perception.landing.sanity import frame_fault
from drone_stack.perception.model_file import Model, for_this_processor, prepare

SHIPPED_MODEL = "landing.tflite"
MASK_SIDE = 640


class Limits(Section):
    """The `parameters` on a landing model's card."""

    max_height_m: float = setting(30.0, "m", "No zone is trusted from higher up", gt=0)
    person_threshold: float = setting(0.25, "", "Probability that makes a person", gt=0, le=1)


@dataclass(frozen=True)
class Segmentation:
    logits: Array  # (classes, rows, columns), spanning the whole frame
    person_threshold: float
    fault: str | None = None  # why the frame cannot be trusted

    @cached_property
    def _probabilities(self) -> Array:
        odds: Array = self.logits - np.maximum.reduce(self.logits)
        np.exp(odds, out=odds)
        odds /= np.add.reduce(odds)
        return odds

    def probability(self, grounds: Sequence[Ground]) -> Array:
        """Of being any of `grounds`: float32 (rows, columns)."""
        return reduce(np.add, (self._probabilities[int(ground)] for ground in grounds))

    def likeliest(self, width: int, height: int) -> Array:
        """The likeliest class of each pixel: uint8 (height, width)."""
        planes = [cv2.resize(plane, (width, height)) for plane in self.logits]
        best, classes = planes[0], np.zeros((height, width), np.uint8)
        for index, plane in enumerate(planes[1:], 1):  # several times faster than argmax
            classes = np.maximum(classes, (plane > best).view(np.uint8) * np.uint8(index))
            best = np.maximum(best, plane)
        return classes

    def mask(self, width: int, height: int, detail: int = MASK_SIDE) -> Array:
        """The likeliest classes, except that a fair chance of a person makes it a person.

        It is worked out at `detail` pixels along its longer side, and scaled up from there.
        """
        scale = min(1.0, detail / max(width, height))
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        classes = self.likeliest(*size)
        person = cv2.resize(self.probability([Ground.PERSON]), size)
        classes[person > self.person_threshold] = Ground.PERSON
        return cv2.resize(classes, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


class GroundSegmenter:
    def __init__(self, model: Path | None = None, threads: int = 1) -> None:
        path = model or for_this_processor(shipped("models", SHIPPED_MODEL))
        self._model = Model(path, "landing", threads)
        self.card = self._model.card
        if self.card.classes != NAMES or "logits" not in self.card.outputs:
            raise DroneStackError(f"{path} does not give logits for {', '.join(NAMES)}")
        self.limits = validated(Limits, self.card.parameters, path)

    def __call__(self, image: Array) -> Segmentation:
        """For one RGB frame, uint8 (height, width, 3), of any size."""
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
            got = f"{image.dtype} {image.shape}"
            raise DroneStackError(f"a frame must be uint8 (height, width, 3), not {got}")
        small = prepare(image, self.card)
        fault = frame_fault(small)  # first, while the frame is in the cache
        return Segmentation(self._model.infer(small)["logits"], self.limits.person_threshold, fault)
