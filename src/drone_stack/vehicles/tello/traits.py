"""What differs between Tellos, and the file in which a calibration keeps it."""

from pathlib import Path
from typing import Annotated, Literal

import pydantic

from drone_stack.core.files import user_file
from drone_stack.vehicles.measured import Measured
from drone_stack.vehicles.tello.settings import TelloSettings

Sign = Literal[-1, 1]
VelocityFrame = Literal["world", "body"]
Gain = Annotated[float, pydantic.Field(ge=0.2, le=5)]


class Traits(Measured):
    command = "drone-stack doctor tello --calibrate"

    video_delay_s: float = pydantic.Field(ge=0, le=1)  # behind the state
    full_speed: Gain  # m/s at full stick
    full_climb: Gain  # m/s
    full_yaw_rate: Gain  # rad/s
    yaw_sign: Sign  # 1: clockwise
    velocity_frame: VelocityFrame  # world: the axes stay where they are at yaw 0
    velocity_signs: tuple[Sign, Sign, Sign]  # 1: vgx forward, vgy right, vgz down
    speed_scale: Gain  # true over reported, for vgx and vgy
    climb_scale: Gain  # the same for vgz


# For flying by hand before a calibration. Frame, signs and scales are those of a real flight log.
TYPICAL = Traits(
    version=1,
    video_delay_s=0.2,
    full_speed=0.96,
    full_climb=0.8,
    full_yaw_rate=1.7,
    yaw_sign=1,
    velocity_frame="world",
    velocity_signs=(1, 1, 1),
    speed_scale=1.3,
    climb_scale=1.1,
)


def traits_file(settings: TelloSettings) -> Path:
    return (settings.calibration or user_file("tello_calibration.yaml")).expanduser()
