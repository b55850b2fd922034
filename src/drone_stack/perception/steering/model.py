"""The steering network in flight: no torch."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from drone_stack.core.files import shipped
from drone_stack.core.geometry import Array
from drone_stack.core.settings import Section, setting, validated
from drone_stack.perception.blank import shows_nothing
from drone_stack.perception.model_file import Card, Model, for_this_processor
from drone_stack.perception.steering.judgement import (
    CLASSES,
    HEADS,
    TURN_RAD_S,
    Judgement,
    sigmoid,
    steering_class,
)

PAPER_TURN_RAD_S = 0.3516  # how fast a model with no regression head flies a certain turn


class Parameters(Section):
    """The `parameters` of a steering model's card."""

    threshold: float = setting(0.5, "", "Collision probability that means blocked", ge=0, le=1)
    turn_rad_s: float = setting(TURN_RAD_S, "rad/s", "Slowest yaw rate that is a turn", gt=0)
    weights: int = setting(0, "", "Number of weights in the network")
    flops: int = setting(0, "", "Operations for one frame, a multiply-add counting as two")


def shipped_model() -> Path:
    return for_this_processor(shipped("models", "steering.tflite"))


def read_outputs(outputs: Mapping[str, Array], parameters: Parameters) -> Judgement:
    """A network's outputs for one frame. A head that was never trained is not among them."""
    yaw_rate, steering, chances = 0.0, "forward", {}
    if "steering" in outputs:
        steering = CLASSES[int(outputs["steering"].argmax())]
        odds = np.exp(outputs["steering"] - outputs["steering"].max())
        chances = dict(zip(CLASSES, (odds / odds.sum()).tolist(), strict=True))
        yaw_rate = PAPER_TURN_RAD_S * (chances["left"] - chances["right"])
    if "yaw_rate" in outputs:
        yaw_rate = outputs["yaw_rate"].item()
        if "steering" not in outputs:
            steering = steering_class(yaw_rate, parameters.turn_rad_s)
    maps = dict(zip(HEADS, outputs["saliency"], strict=True)) if "saliency" in outputs else {}
    return Judgement(
        steering,
        yaw_rate,
        # A model that cannot tell must not call the way free.
        sigmoid(outputs["collision"].item()) if "collision" in outputs else 1.0,
        parameters.threshold,
        np.exp(outputs["log_room"]) if "log_room" in outputs else None,
        chances,
        {
            head: patches
            for head, patches in maps.items()
            if ("steering" if head in CLASSES else head) in outputs
        },
    )


def blocked_if_blank(judgement: Judgement, image: Array) -> Judgement:
    """A covered lens or a wall that fills the view must not pass for open space."""
    return replace(judgement, collision=1.0) if shows_nothing(image) else judgement


class SteeringModel:
    """A `Judge`: call it with an RGB frame of any size."""

    def __init__(self, path: Path | None = None, threads: int = 1) -> None:
        path = path or shipped_model()
        self._network = Model(path, "steering", threads)
        self.card: Card = self._network.card
        self.parameters = validated(Parameters, self.card.parameters, path)

    def __call__(self, image: Array) -> Judgement:
        return blocked_if_blank(read_outputs(self._network(image), self.parameters), image)
