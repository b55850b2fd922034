"""What a drone senses while it cruises along the shipped route, made without the simulator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.camera import Camera, resize
from drone_stack.core.data import Odometry
from drone_stack.core.files import shipped
from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.core.stage import TICK_S
from drone_stack.evaluation.speed.rows import FLOWN_SIZE
from drone_stack.learning.locator.synthesis import Synthesiser
from drone_stack.perception.locator.store import open_route
from drone_stack.recordings.images import read_image

SPEED = 5.6  # m/s
WEAVE_M, WEAVE_LENGTH_M = 0.25, 40.0  # about the taught line, as in a flight in wind
NOISE_SIGMA = 8.0  # grey levels, as in rain and snow: the denoiser has to work
NOISE_FIELDS = 3
GROUND_HEIGHT_M, GROUND_FOV_RAD = 15.0, math.pi / 2  # of the shipped view from above


def route_folder() -> Path:
    return shipped("models", "demo_route")


@dataclass(frozen=True)
class Moment:
    image: Array
    odometry: Odometry  # in the route's frame, and stamped from 0


class Cruise:
    """Each frame is a keyframe, reprojected by its landmarks' depths to a pose further on."""

    def __init__(self, width: int = FLOWN_SIZE[0], height: int = FLOWN_SIZE[1]) -> None:
        self._route = route = open_route(route_folder())
        self.camera = route.camera.scaled(width, height)
        self.down_camera = Camera.from_fov(width, height, GROUND_FOV_RAD)
        self._ground = resize(read_image(shipped("models", "ground.jpg")), width, height)
        self._along = arc_lengths(route.places["position"])
        angles = np.column_stack([route.places["roll_pitch"], np.unwrap(route.places["yaw"])])
        self._poses = np.column_stack([route.places["position"], angles])
        shape = (NOISE_FIELDS, height, width, 3)
        noise = np.random.default_rng(0).standard_normal(shape, np.float32) * NOISE_SIGMA
        self._noise = noise.round().astype(np.int8)

    def __len__(self) -> int:
        return int(self._along[-1] / SPEED / TICK_S) - 1

    def ahead(self, first_tick: int = 0) -> Iterator[Moment]:
        for tick in range(first_tick, len(self)):
            odometry = self.odometry(tick)
            yield Moment(self._noisy(self._view(tick, odometry), tick), odometry)

    def below(self, first_tick: int = 0) -> Iterator[Moment]:
        """A village's paving, in which there is a zone to find."""
        for tick in range(first_tick, len(self)):
            yield Moment(self._noisy(self._ground, tick), self.odometry(tick))

    def _pose(self, tick: int) -> tuple[Array, Array]:
        along = tick * TICK_S * SPEED
        *position, roll, pitch, yaw = (np.interp(along, self._along, x) for x in self._poses.T)
        aside = WEAVE_M * math.sin(math.tau * along / WEAVE_LENGTH_M)
        return position + aside * rotation(yaw=yaw)[:, 1], rotation(roll, pitch, yaw)

    def odometry(self, tick: int) -> Odometry:
        (position, attitude), (onward, _) = self._pose(tick), self._pose(tick + 1)
        return Odometry(tick * TICK_S, position, attitude, (onward - position) / TICK_S @ attitude)

    def _view(self, tick: int, odometry: Odometry) -> Array:
        behind = int(np.searchsorted(self._along, tick * TICK_S * SPEED, side="right")) - 1
        place = self._route.places[behind]
        level_from_map = rotation(yaw=place["yaw"]).T
        offset = level_from_map @ (odometry.position - place["position"])
        synthesiser = Synthesiser(self._route, behind, self.camera.scaled(*FLOWN_SIZE))
        image = synthesiser.view(offset, level_from_map @ odometry.attitude)[0]
        return resize(image, self.camera.width, self.camera.height)

    def _noisy(self, image: Array, tick: int) -> Array:
        return cv2.add(image, self._noise[tick % NOISE_FIELDS], dtype=cv2.CV_8U)
