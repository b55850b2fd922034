"""ILC+PD: feedback on the true position, and a feed-forward learned from earlier laps."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from drone_stack.core import topics
from drone_stack.core.data import Command, Fix, Status
from drone_stack.core.geometry import Array, heading, rotation, wrap_angle
from drone_stack.core.stage import TICK_S, Inbox, Message, Stage
from drone_stack.navigation.guidance.path import Path
from drone_stack.navigation.guidance.settings import GuidanceSettings

LEARNING_LAPS = 3
PROPORTIONAL, DERIVATIVE, LEARNING = 1.3, 0.8, 0.3  # tuned on seed 100; the first is over the lag


class IlcPd(Stage):
    """Stands in for locator and guidance. `learned` is from the last lap's `next_lap`."""

    inputs = (topics.TRUE_ODOMETRY, topics.MISSION_STATE)
    outputs = (topics.FIX, topics.GUIDANCE_COMMAND, topics.GUIDANCE_STATUS)

    def __init__(self, path: Path, settings: GuidanceSettings, learned: Array | None) -> None:
        self._path, self._settings = path, settings
        self._lag_s = settings.response_s + settings.command_delay_s
        self._learned = np.zeros_like(path.points) if learned is None else learned
        self._feedback = np.zeros_like(path.points)
        self._limits = path.speed_limits(settings.acceleration, settings.yaw_rate)
        self._along = self._speed = 0.0

    def next_lap(self) -> Array:
        """What feedback had to add in this lap is fed forward in the next."""
        return np.asarray(gaussian_filter1d(self._learned + LEARNING * self._feedback, 1.5, axis=0))

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        yield Message(topics.FIX, Fix(now))
        truth, mission, path = (
            inbox.latest(topics.TRUE_ODOMETRY),
            inbox.latest(topics.MISSION_STATE),
            self._path,
        )
        if truth is None or mission is None or mission.state != "following":
            yield Message(topics.GUIDANCE_STATUS, Status(now, "working"))
            return
        before, along = self._along, path.nearest(truth.position, self._along, self._along + 3)
        self._along, tangent = along, path.tangent(along)
        limit = max(
            float(np.interp(along + self._speed * self._lag_s, path.along, self._limits)), 0.3
        )
        self._speed = min(
            self._speed + self._settings.acceleration * TICK_S, self._settings.speed, limit
        )
        velocity = truth.attitude @ truth.velocity
        feedback = PROPORTIONAL / self._lag_s * (path.point(along) - truth.position)
        feedback -= DERIVATIVE * (velocity - (velocity @ tangent) * tangent)
        first, last = np.searchsorted(path.along, [before, along])
        self._feedback[first : last + 1] = feedback
        wanted = self._speed * tangent + feedback + self._learned[min(last, len(path.along) - 1)]
        yaw = heading(truth.attitude)
        yaw_rate = 0.6 / self._lag_s * wrap_angle(path.yaw(along + self._speed * self._lag_s) - yaw)
        yield Message(topics.GUIDANCE_COMMAND, Command(now, wanted @ rotation(yaw=yaw), yaw_rate))
        yield Message(
            topics.GUIDANCE_STATUS, Status(now, "done" if path.length - along < 0.2 else "working")
        )
