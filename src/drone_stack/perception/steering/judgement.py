"""What a steering model says about a frame, and how that adds up over several frames."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from drone_stack.core.geometry import Array

CLASSES = ("left", "forward", "right")
HEADS = (*CLASSES, "collision")  # the order of a network's saliency maps
TURN_RAD_S = 0.2  # a slower yaw rate counts as forward
YAW_GAIN = 1.5  # 1/s, from a bearing to a yaw rate: 2 v / L of pure pursuit, 2 m ahead at 1.5 m/s
BLOCKED_WITHIN_M = 2.0  # what "collision" means, as in the PULP-DroNet v3 data set


def steering_class(yaw_rate: float, turn_rad_s: float = TURN_RAD_S) -> str:
    return "left" if yaw_rate > turn_rad_s else "right" if yaw_rate < -turn_rad_s else "forward"


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def log_odds(probability: float) -> float:
    bounded = float(np.clip(probability, 1e-7, 1 - 1e-7))
    return math.log(bounded / (1 - bounded))


@dataclass(frozen=True, eq=False)
class Judgement:
    steering: str  # one of CLASSES
    yaw_rate: float  # rad/s, positive left
    collision: float  # probability
    threshold: float  # the probability from which the way counts as blocked
    room: Array | None = None  # for each strip of the image, left to right: see clearance.py
    chances: Mapping[str, float] = field(default_factory=dict)  # of each of CLASSES
    saliency: Mapping[str, Array] = field(default_factory=dict)  # by head, one value a patch

    @property
    def blocked(self) -> bool:
        return self.collision >= self.threshold

    @property
    def finite(self) -> bool:
        room = () if self.room is None else self.room
        return bool(np.isfinite([self.yaw_rate, self.collision, *room]).all())


Judge = Callable[[Array], Judgement]  # takes an RGB frame of any size


class Evidence:
    """Averages the log odds of collision over time, so that one frame cannot clear an alarm.

    Risk rises faster than it falls: a late alarm costs more than a late all-clear.
    """

    def __init__(self, rise_s: float = 0.05, fall_s: float = 0.2) -> None:
        self._rise_s, self._fall_s = rise_s, fall_s
        self._stamp, self._log_odds = -math.inf, 0.0

    def add(self, stamp: float, judgement: Judgement) -> Judgement:
        seen = log_odds(judgement.collision)
        memory_s = self._rise_s if seen > self._log_odds else self._fall_s
        # A clock that has not moved on says nothing about what to keep.
        kept = math.exp((self._stamp - stamp) / memory_s) if stamp > self._stamp else 0.0
        self._stamp, self._log_odds = stamp, kept * self._log_odds + (1 - kept) * seen
        return replace(judgement, collision=sigmoid(self._log_odds))
