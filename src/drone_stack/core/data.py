"""What stages tell each other. `stamp` is the capture time in seconds; units are SI."""

from dataclasses import dataclass, field

import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.geometry import Array


@dataclass(frozen=True, eq=False)
class Datum:
    stamp: float


@dataclass(frozen=True, eq=False)
class Frame(Datum):
    image: Array  # uint8: RGB (height, width, 3), or (height, width) for masks and saliency


@dataclass(frozen=True, eq=False)
class Calibration(Datum):
    camera: Camera


@dataclass(frozen=True, eq=False)
class Imu(Datum):
    attitude: Array | None  # world_from_body; None where the sensor gives no orientation
    angular_velocity: Array  # body frame
    acceleration: Array  # body frame; +9.81 on z at rest


@dataclass(frozen=True, eq=False)
class Odometry(Datum):
    position: Array
    attitude: Array  # world_from_body
    velocity: Array  # body frame


@dataclass(frozen=True, eq=False)
class Range(Datum):
    distance_m: float  # along the body's down axis; inf beyond the sensor's reach


@dataclass(frozen=True, eq=False)
class Battery(Datum):
    fraction: float  # 0 to 1


@dataclass(frozen=True, eq=False)
class Command(Datum):
    """A velocity in the level frame. `Command(now)` means hover."""

    velocity: Array = field(default_factory=lambda: np.zeros(3))
    yaw_rate: float = 0.0

    @property
    def finite(self) -> bool:
        return bool(np.isfinite([*self.velocity, self.yaw_rate]).all())


@dataclass(frozen=True, eq=False)
class Fix(Datum):
    """Where a frame was taken, in the level frame of a route's keyframe. `Fix(stamp)` is lost."""

    keyframe: int | None = None
    offset: Array = field(default_factory=lambda: np.zeros(3))
    yaw: float = 0.0
    covariance: Array = field(default_factory=lambda: np.zeros((4, 4)))  # x, y, z, yaw


@dataclass(frozen=True, eq=False)
class Pose(Datum):
    """A level pose in the route's frame, `map`."""

    position: Array
    yaw: float


@dataclass(frozen=True, eq=False)
class Track(Datum):
    points: Array  # (n, 3) in `map`


@dataclass(frozen=True, eq=False)
class Fraction(Datum):
    value: float  # 0 to 1: a probability, or progress


@dataclass(frozen=True, eq=False)
class Clearance(Datum):
    """Clear distance in equal sectors, from the rightmost to the leftmost."""

    first_bearing_rad: float
    last_bearing_rad: float
    distances_m: Array


@dataclass(frozen=True, eq=False)
class Outline(Datum):
    points: Array  # (n, 3) in the level frame; empty for "there is none"


@dataclass(frozen=True, eq=False)
class Status(Datum):
    state: str  # one lower-case word
    detail: str = ""

    @property
    def in_words(self) -> str:
        return ": ".join(filter(None, (self.state, self.detail)))


@dataclass(frozen=True, eq=False)
class Diagnostic(Datum):
    source: str
    ok: bool
    message: str


@dataclass(frozen=True, eq=False)
class Request(Datum):
    """A call without arguments: over ROS, a std_srvs/Trigger service."""
