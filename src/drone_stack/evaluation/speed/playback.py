"""A stand-in vehicle that plays the cruise back, and times the answer to each frame."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.clock import Clock
from drone_stack.core.data import Battery, Calibration, Command, Frame, Imu, Odometry, Range
from drone_stack.core.geometry import GRAVITY, Array
from drone_stack.core.stage import TICK_S, Message
from drone_stack.evaluation.speed.cruise import GROUND_FOV_RAD, Cruise
from drone_stack.evaluation.speed.rows import FLOWN_SIZE
from drone_stack.vehicles.contract import Vehicle

MAX_FRAMES = 620  # a longer flight shuttles to and fro along these
SPARE_TICKS = 20  # before and after those that are measured
SAMPLES = 5  # of odometry and of the IMU in each tick: 50 Hz
HEIGHT_M = 3.0
UNDER_WAY = 0.1  # m/s: the cruise begins when the stack asks for this much
FRAMES, POSES, LATENCIES = "frames.raw", "poses.npz", "latencies.json"


def write_cruise(folder: Path, ticks: int) -> None:
    """Made beforehand, so that the vehicle's process only reads it, and holds none of it."""
    cruise, poses = Cruise(), []
    with (folder / FRAMES).open("wb") as file:
        for ahead in itertools.islice(cruise.ahead(), min(ticks + SPARE_TICKS + 1, MAX_FRAMES)):
            file.write(ahead.image.data)
            poses.append(np.vstack([ahead.odometry.position, ahead.odometry.attitude]))
    ground = np.array([moment.image for moment in itertools.islice(cruise.below(), 2)])
    np.savez(folder / POSES, poses=poses, ground=ground, fov=cruise.camera.horizontal_fov_rad)


def read_latencies(folder: Path) -> list[float]:
    """Seconds from each frame of the cruise to the command that answered it."""
    return list(json.loads((folder / LATENCIES).read_text()))


class Playback(Vehicle):
    """It has both cameras, goes its own way whatever it is told, and lands soon after `ticks`."""

    sensors = (
        *(topics.ODOMETRY, topics.IMU, topics.RANGE, topics.BATTERY),
        *(topics.FRONT_INFO, topics.FRONT_IMAGE, topics.DOWN_INFO, topics.DOWN_IMAGE),
    )

    def __init__(self, folder: Path, ticks: int, clock: Clock) -> None:
        with np.load(folder / POSES) as stored:
            self._poses, self._ground = stored["poses"], stored["ground"]
            self._front = Camera.from_fov(*FLOWN_SIZE, float(stored["fov"]))
        self._down = Camera.from_fov(*FLOWN_SIZE, GROUND_FOV_RAD)
        self._folder, self._ticks, self._clock = folder, ticks, clock
        self._status, self._under_way = "landed", False
        self._tick, self._senses, self._sensed_at = 0, 0, -np.inf
        self._answered_at = -np.inf
        self._latencies: list[float] = []

    def sense(self, now: float) -> Iterator[Message]:
        before = self._poses[self._index()]
        self._tick += self._under_way
        if self._tick >= self._ticks + SPARE_TICKS:
            self.land()
        pose, span_s = self._poses[self._index()], min(now - self._sensed_at, TICK_S)
        self._senses, self._sensed_at = self._senses + 1, now
        attitude, step = pose[1:], pose[0] - before[0]
        newest = Odometry(now, pose[0], attitude, step / TICK_S @ attitude)
        for ago in np.arange(SAMPLES)[::-1] / SAMPLES:
            stamp = now - ago * span_s
            position = newest.position - ago * step
            yield Message(topics.ODOMETRY, replace(newest, stamp=stamp, position=position))
            yield Message(topics.IMU, Imu(stamp, attitude, np.zeros(3), GRAVITY * attitude[2]))
        yield Message(topics.RANGE, Range(now, HEIGHT_M * (self._status == "flying")))
        yield Message(topics.BATTERY, Battery(now, 1.0))
        yield Message(topics.FRONT_INFO, Calibration(now, self._front))
        yield Message(topics.FRONT_IMAGE, Frame(now, self._frame()))
        yield Message(topics.DOWN_INFO, Calibration(now, self._down))
        yield Message(topics.DOWN_IMAGE, Frame(now, self._ground[self._senses % 2]))

    @property
    def status(self) -> str:
        return self._status

    def takeoff(self) -> None:
        self._status = "flying"

    def move(self, command: Command) -> None:
        """A command bears the time of its tick, which is also that of the tick's frame."""
        if self._under_way and self._answered_at < command.stamp <= self._sensed_at:
            self._latencies.append(self._clock() - command.stamp)
            self._answered_at = command.stamp
        self._under_way |= bool(command.velocity[0] > UNDER_WAY)

    def land(self) -> None:
        self._status, self._under_way = "landed", False

    def break_off(self) -> None:
        """It takes off and lands at once, so there is nothing to break off."""

    def cut_motors(self) -> None:
        self._status = "crashed"

    def close(self) -> None:
        (self._folder / LATENCIES).write_text(json.dumps(self._latencies))

    def _index(self) -> int:
        last = len(self._poses) - 1
        return last - abs(self._tick % (2 * last) - last)

    def _frame(self) -> Array:
        shape, size = self._ground[0].shape, self._ground[0].size
        image = np.fromfile(self._folder / FRAMES, np.uint8, size, offset=self._index() * size)
        image[0] = self._senses % 256  # a frame that repeats is taken for a frozen camera's
        return image.reshape(shape)
