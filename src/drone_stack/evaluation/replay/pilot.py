"""How far the stack's commands agree with those in the recording."""

import math

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.evaluation.replay.columns import Columns
from drone_stack.evaluation.steering import metrics
from drone_stack.perception.steering.judgement import CLASSES, steering_class
from drone_stack.reports.record import Series

# A row is a time and two commands: vx, vy, vz and yaw rate. Steering alone gives no velocity: NaN.
OURS, PILOTS = slice(1, 5), slice(5, 9)
YAW_RATES = [OURS.stop - 1, PILOTS.stop - 1]
VELOCITY_GAP, YAW_RATE_GAP = 1, 2  # the columns of their difference, after its time


def agreement(commands: Columns) -> tuple[dict[str, float], list[Series]]:
    """Scores and plots."""
    if not len(commands):
        return {}, []
    gaps = Columns.of(3, map(_gaps, commands.blocks()))
    classes = metrics.summary("steering", np.asarray(sum(map(_turns, commands.blocks()))))
    scores = {
        "pilot_ticks": len(commands),
        "pilot_turn_agreement": classes["accuracy"],
        "pilot_turn_majority": classes["majority_accuracy"],
        "pilot_yaw_rate_rms": gaps.rms(YAW_RATE_GAP),
        "pilot_yaw_rate_max": gaps.largest(YAW_RATE_GAP),
        "pilot_yaw_rate_correlation": metrics.correlation(*commands.sample().T[YAW_RATES]),
    }
    plots = [gaps.series("Yaw rate, off the recorded command", "rad/s", YAW_RATE_GAP)]
    moving = Columns.of(3, (rows[np.isfinite(rows[:, VELOCITY_GAP])] for rows in gaps.blocks()))
    if len(moving):
        scores["pilot_velocity_rms"] = moving.rms(VELOCITY_GAP)
        scores["pilot_velocity_max"] = moving.largest(VELOCITY_GAP)
        plots.insert(0, gaps.series("Velocity, off the recorded command", "m/s", VELOCITY_GAP))
    return {name: value for name, value in scores.items() if math.isfinite(value)}, plots


def _gaps(commands: Array) -> Array:
    apart = commands[:, OURS] - commands[:, PILOTS]
    return np.column_stack([commands[:, 0], np.linalg.norm(apart[:, :3], axis=1), apart[:, 3]])


def _turns(commands: Array) -> Array:
    ours, pilots = (list(map(steering_class, rates)) for rates in commands.T[YAW_RATES])
    return metrics.confusion(pilots, ours, CLASSES)
