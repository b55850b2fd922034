"""AirSim's readings as our topics. Its true position and collisions go only to the scoring ones."""

import math
from collections import deque
from collections.abc import Iterator
from statistics import median

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Battery, Imu, Odometry, Range, Status
from drone_stack.core.geometry import heading, rotation
from drone_stack.core.stage import Message
from drone_stack.vehicles.airsim.api import Reading

OLDEST_READING_S = 0.1  # when it was asked for
RANGE_SAMPLES = 5  # AirSim adds 0.2 m of noise to each, which would pass for things on the ground
SAME_CONTACT_S = 1.0


class SimClock:
    """AirSim's times on our clock. Its own is stepped, and falls behind on a busy machine."""

    def __init__(self) -> None:
        self._offset_s = math.inf

    def observe(self, time_s: float, asked: float, answered: float) -> None:
        least, most = asked - OLDEST_READING_S - time_s, answered - time_s
        self._offset_s = min(max(self._offset_s, least), most)

    def __call__(self, time_s: float) -> float:
        return round(time_s + self._offset_s, 6)


class Telemetry:
    def __init__(self, first: Reading, endurance_s: float) -> None:
        self._last, self._endurance_s = first, endurance_s
        self._odom_from_world = rotation(yaw=-heading(first.attitude))
        self._position = np.zeros(3)
        self._flown_s = 0.0
        self._levels: deque[float] = deque(maxlen=RANGE_SAMPLES)
        self._touched_at: dict[str, float] = {}

    @property
    def height_m(self) -> float:
        """Above the start, by odometry."""
        return float(self._position[2])

    def advance(self, reading: Reading) -> float:
        """Returns AirSim's seconds since the last reading: 0 if it is paused."""
        last, self._last = self._last, reading
        seconds = max(reading.time_s - last.time_s, 0.0)
        travelled = (last.velocity + reading.velocity) / 2 * seconds
        self._position = self._position + self._odom_from_world @ travelled
        self._flown_s += seconds * reading.airborne
        return seconds

    def messages(self, stamp: float, may_touch_down: bool) -> Iterator[Message]:
        """Of the last reading. AirSim calls it a collision also to stand on the ground."""
        now = self._last
        attitude, velocity = self._odom_from_world @ now.attitude, now.velocity @ now.attitude
        yield Message(topics.ODOMETRY, Odometry(stamp, self._position, attitude, velocity))
        yield Message(topics.IMU, Imu(stamp, attitude, now.angular_velocity, now.acceleration))
        yield Message(topics.BATTERY, Battery(stamp, max(1 - self._flown_s / self._endurance_s, 0)))
        if now.distance_m is not None:
            yield Message(topics.RANGE, Range(stamp, self._steadied(now.distance_m)))
        truth = Odometry(stamp, now.true_position, now.attitude, velocity)
        yield Message(topics.TRUE_ODOMETRY, truth)
        if now.touch and not (may_touch_down and now.touch.from_above):
            if stamp - self._touched_at.get(now.touch.name, -math.inf) > SAME_CONTACT_S:
                yield Message(topics.TRUE_CONTACT, Status(stamp, "contact", now.touch.name))
            self._touched_at[now.touch.name] = stamp

    def _steadied(self, distance_m: float) -> float:
        """By the median level of what the beam has hit, so that our own climb adds no lag."""
        upright = max(float(self._last.attitude[2, 2]), 0.1)
        self._levels.append(self.height_m - distance_m * upright)
        return max(self.height_m - median(self._levels), 0.0) / upright
