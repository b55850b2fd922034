"""A Tello's traits, from the log of its calibration flight."""

import itertools
import math
from typing import Any, get_args

import cv2
import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.core.settings import validated
from drone_stack.vehicles.tello.cameras import FRONT
from drone_stack.vehicles.tello.hop import GLIMPSE_WIDTH, REST_S, YARDSTICK_CM, Leg, Log
from drone_stack.vehicles.tello.odometer import level_velocity
from drone_stack.vehicles.tello.traits import TYPICAL, Traits, VelocityFrame

LAG_S = 0.4  # from a stick to the first motion
DELAYS_S = np.arange(0, 1.001, 0.005)
LEAST_GLIMPSES = 40
LEAST_AGREEMENT = 0.85  # a cosine
LEAST_LEAD = 0.05  # over the next best reading
FAILED = "the calibration failed, and nothing was saved"


def fit_traits(log: Log) -> Traits:
    delay_s, yaw_sign = _video(log)
    axes = _axes(log, yaw_sign)
    read_m = _distance(log, axes, *log.yardstick)[0]
    if read_m < YARDSTICK_CM / 100 / 3:
        raise DroneStackError(f"{FAILED}: it did not fly forward when asked. Try again")
    speed_scale = YARDSTICK_CM / 100 / read_m
    ranges = np.array([state.range_m for state in log.states])
    level = [leg for leg in log.legs if any(leg.sticks[:2])]
    vertical = [leg for leg in log.legs if leg.sticks[2]]
    turns = [leg for leg in log.legs if leg.sticks[3]]
    speed = np.mean([_mean_velocity(log, axes, leg) @ _way(leg) / _throw(leg) for leg in level])
    climb = np.mean([_mean_rate(log, ranges, leg) * _way(leg)[2] / _throw(leg) for leg in vertical])
    read = np.mean([_mean_velocity(log, axes, leg) @ _way(leg) / _throw(leg) for leg in vertical])
    yaw_rate = np.mean([abs(_mean_rate(log, _yaws(log), leg)) / _throw(leg) for leg in turns])
    measured = {
        "video_delay_s": delay_s,
        "full_speed": speed * speed_scale,
        "full_climb": climb,
        "full_yaw_rate": yaw_rate,
        "speed_scale": speed_scale,
        "climb_scale": climb / max(read, 1e-3),
    }
    rounded = {name: round(float(value), 3) for name, value in measured.items()}
    return validated(Traits, axes.model_dump() | rounded, FAILED)


def _video(log: Log) -> tuple[float, int]:
    """The delay and the sign at which the yaw best explains how the picture slid sideways."""
    if len(log.glimpses) < LEAST_GLIMPSES:
        raise DroneStackError(f"{FAILED}: too little video came. Move nearer to the Tello")
    arrivals = np.array([arrived for arrived, _ in log.glimpses])
    pictures = [picture.astype(np.float32) for _, picture in log.glimpses]
    window = cv2.createHanningWindow(pictures[0].shape[::-1], cv2.CV_32F)
    # phaseCorrelate writes the window into its inputs.
    slides = [
        cv2.phaseCorrelate(before.copy(), after.copy(), window)[0][0]
        for before, after in itertools.pairwise(pictures)
    ]
    seen = -np.arctan(np.array(slides) / (FRONT.fx * GLIMPSE_WIDTH / FRONT.width))  # clockwise
    stamps, yaws = _stamps(log), _yaws(log)
    felt = np.diff(np.interp(arrivals - DELAYS_S[:, None], stamps, yaws), axis=1)
    # Absolute errors, since a damaged frame slides anywhere.
    errors = np.abs(np.stack([felt, -felt]) - seen).mean(axis=2)
    flipped, best = np.unravel_index(errors.argmin(), errors.shape)
    if not errors.min() < 0.6 * np.abs(felt[best]).mean():
        raise DroneStackError(
            f"{FAILED}: the picture did not follow the turn. Give it light, and things to look at"
        )
    return float(DELAYS_S[best]), -1 if flipped else 1


def _axes(log: Log, yaw_sign: int) -> Traits:
    """The frame and signs by which it flew the way of its sticks, with both scales at 1."""
    legs = [leg for leg in log.legs if any(leg.sticks[:3])]
    unscaled: dict[str, Any] = {"yaw_sign": yaw_sign, "speed_scale": 1.0, "climb_scale": 1.0}
    readings = [
        TYPICAL.model_copy(update=unscaled | {"velocity_frame": frame, "velocity_signs": signs})
        for frame in get_args(VelocityFrame)
        for signs in itertools.product((1, -1), repeat=3)
    ]

    def agreement(reading: Traits) -> float:
        flown = [(_mean_velocity(log, reading, leg), _way(leg)) for leg in legs]
        return float(np.mean([seen @ way / (math.hypot(*seen) + 1e-9) for seen, way in flown]))

    *_, second, best = sorted(readings, key=agreement)
    if agreement(best) < max(LEAST_AGREEMENT, agreement(second) + LEAST_LEAD):
        raise DroneStackError(
            f"{FAILED}: its velocities did not follow its sticks. "
            "Give it light, a patterned floor and still air"
        )
    return best


def _stamps(log: Log) -> Array:
    return np.array([state.stamp for state in log.states])


def _yaws(log: Log) -> Array:
    return np.unwrap([state.yaw for state in log.states])


def _way(leg: Leg) -> Array:
    """Forward, left, up."""
    right, forward, up, _ = np.sign(leg.sticks)
    return np.array([forward, -right, up])


def _throw(leg: Leg) -> float:
    return max(map(abs, leg.sticks)) / 100


def _span(leg: Leg) -> tuple[float, float]:
    """All of a leg's motion, so that its slow start and its coasting cancel."""
    return leg.start + LAG_S, leg.end + REST_S + LAG_S


def _mean_velocity(log: Log, reading: Traits, leg: Leg) -> Array:
    return _distance(log, reading, *_span(leg)) / (leg.end - leg.start)


def _mean_rate(log: Log, values: Array, leg: Leg) -> float:
    """`values` has one for each state."""
    first, last = np.interp(_span(leg), _stamps(log), values).tolist()
    return float((last - first) / (leg.end - leg.start))


def _distance(log: Log, reading: Traits, start: float, end: float) -> Array:
    steps = (
        level_velocity(state, reading) * (state.stamp - before.stamp)
        for before, state in itertools.pairwise(log.states)
        if start < state.stamp <= end
    )
    return sum(steps, np.zeros(3))
