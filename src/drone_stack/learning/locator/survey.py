"""A first look at a recording, by its odometry alone: when it flew, and how fast."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Odometry
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import arc_lengths
from drone_stack.perception.locator.route import MAX_KEYFRAMES
from drone_stack.recordings.recording import Recording

SAMPLE_S = 0.25
MIN_SPEED = 0.15  # m/s: odometry drifts by nearly this much in a hover
MOVING_SHARE = 0.25  # of the cruising speed
AIRBORNE_M = 1.5  # a route takes in a long climb from this height, so that any take-off reaches it
SPACING_LIMITS_M = (0.2, 4.0)


@dataclass(frozen=True)
class Survey:
    start: float
    end: float
    cruise: float  # m/s
    spacing_m: float  # between keyframes

    def covers(self, stamp: float) -> bool:
        return self.start <= stamp <= self.end


def survey_of(recording: Recording, keyframe_interval_s: float) -> Survey | None:
    """None without odometry. People fly slower near things, so pace sets the spacing."""
    if topics.ODOMETRY not in recording.topics:
        return None
    log = np.array([(odom.stamp, *odom.position) for odom in _aloft(recording)]).reshape(-1, 4)
    log = log[np.isfinite(log).all(axis=1)]
    log = log[log[:, 0].argsort()]
    times = np.arange(log[0, 0], log[-1, 0], SAMPLE_S) if len(log) else np.empty(0)
    if len(times) < 4:
        raise DroneStackError(
            f"{recording.path} is too short to teach: it flies for under a second"
        )
    track = np.column_stack([np.interp(times, log[:, 0], column) for column in log.T[1:]])
    speeds = np.linalg.norm(np.gradient(track[:, :2], SAMPLE_S, axis=0), axis=1)
    if (speeds > MIN_SPEED).sum() < 2:
        raise DroneStackError(f"{recording.path} is too short to teach: its odometry hardly moves")
    cruise = float(np.quantile(speeds[speeds > MIN_SPEED], 0.7))
    moving = np.flatnonzero(speeds > max(MOVING_SHARE * cruise, MIN_SPEED))
    first, climbed = max(moving[0] - 1, 0), track[:, 2] - track[0, 2]
    if climbed[first] > 2 * AIRBORNE_M:
        first = np.flatnonzero(climbed > AIRBORNE_M)[0]
    spacing = float(np.clip(cruise * keyframe_interval_s, *SPACING_LIMITS_M))
    if (length := arc_lengths(track)[-1]) > MAX_KEYFRAMES * spacing:
        raise DroneStackError(
            f"{recording.path} is {length:.0f} m long; at its pace the limit is "
            f"{MAX_KEYFRAMES * spacing:.0f} m: split it"
        )
    return Survey(times[first], times[moving[-1]] + SAMPLE_S, cruise, spacing)


def _aloft(recording: Recording) -> Iterator[Odometry]:
    """Odometry drifts on the ground, and drones are carried to their pad: that is no route.

    A drone that never took off was walked along its route by hand, so all of that counts.
    """
    states = (message.datum.state for _, message in recording.messages([topics.VEHICLE_STATUS]))
    flies = landed = "flying" in states
    for _, (topic, datum) in recording.messages([topics.ODOMETRY, topics.VEHICLE_STATUS]):
        if topic is topics.VEHICLE_STATUS:
            landed = flies and datum.state == "landed"
        elif not landed:
            yield datum
