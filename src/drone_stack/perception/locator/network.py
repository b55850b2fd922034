"""A route's network in flight. Every recipe exports the same outputs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.data import Fix
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.perception.locator.aligner import Sight
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import turned_view, without_distortion
from drone_stack.perception.model_file import Model

OUTPUTS = ("scores", "yaws", "offset", "speed", "view")
# The network errs the same way for many frames on end, so each answer is worth less.
CORRELATED_ERRORS = 12.0


def level_view(sight: Sight, camera: Camera) -> Array:
    """The frame with roll and pitch taken out: the network's input, in training too."""
    level = LEVEL_FROM_OPTICAL.T @ sight.level_from_optical
    return turned_view(sight.image, sight.camera, camera, level)


@dataclass(frozen=True)
class Answer:
    scores: Array  # of each keyframe
    yaws: Array  # relative to each keyframe
    offset: Array  # from the best keyframe, in its level frame
    speed: float  # at which this place was taught
    view: Array  # a descriptor of the frame, of unit length
    covariance: Array

    def fix(self, stamp: float, keyframe: int | None = None) -> Fix:
        """At `keyframe`, or the best. The offset is known for the best only."""
        best = int(self.scores.argmax())
        keyframe = best if keyframe is None else keyframe
        offset = self.offset.astype(float) * (keyframe == best)
        return Fix(stamp, keyframe, offset, float(self.yaws[keyframe]), self.covariance)


class PlaceNetwork:
    def __init__(self, path: Path, route: Route, threads: int = 1) -> None:
        self._model = Model(path, "locator", threads)
        card = self._model.card
        if card.parameters.get("keyframes") != len(route.keyframes):
            raise DroneStackError(f"{path} was trained for another route")
        self._camera = without_distortion(route.camera, card.width, card.height)
        self._covariance = CORRELATED_ERRORS * np.diag(card.parameters["sigmas"]) ** 2

    def __call__(self, sight: Sight) -> Answer:
        outputs = self._model(level_view(sight, self._camera))
        scores, yaws, offset, speed, view = (outputs[name] for name in OUTPUTS)
        return Answer(scores, yaws, offset, float(speed[0]), view, self._covariance)
