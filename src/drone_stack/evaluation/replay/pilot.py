"""How far the stack's commands agree with those in the recording."""

import math

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.evaluation.replay.columns import rms
from drone_stack.evaluation.steering import metrics
from drone_stack.perception.steering.judgement import CLASSES, steering_class


def agreement(ours: Array, pilots: Array) -> dict[str, float]:
    """Both are rows of vx, vy, vz and yaw rate. Steering alone gives no velocity: NaN."""
    if not len(ours):
        return {}
    turns = [[steering_class(rate) for rate in commands[:, 3]] for commands in (pilots, ours)]
    classes = metrics.summary("steering", metrics.confusion(turns[0], turns[1], CLASSES))
    yaw_errors = np.abs(ours[:, 3] - pilots[:, 3])
    scores = {
        "pilot_ticks": len(ours),
        "pilot_turn_agreement": classes["accuracy"],
        "pilot_turn_majority": classes["majority_accuracy"],
        "pilot_yaw_rate_rms": rms(yaw_errors),
        "pilot_yaw_rate_max": float(yaw_errors.max()),
        "pilot_yaw_rate_correlation": metrics.correlation(list(ours[:, 3]), list(pilots[:, 3])),
    }
    errors = np.linalg.norm(ours[:, :3] - pilots[:, :3], axis=1)
    if len(errors := errors[np.isfinite(errors)]):
        scores |= {"pilot_velocity_rms": rms(errors), "pilot_velocity_max": float(errors.max())}
    return {name: value for name, value in scores.items() if math.isfinite(value)}
