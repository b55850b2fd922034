"""What is plugged into the Pi, and how it is mounted."""

from typing import Annotated, Any

import pydantic

from drone_stack.core.settings import Section, setting
from drone_stack.recordings.live import without_password


def _source(value: Any) -> Any:
    """YAML reads a USB camera's index as a number, and an empty value or `off` as no text."""
    if value is None or value is False or str(value).lower() == "none":
        return ""
    return str(value) if isinstance(value, int) else value


# As JSON, settings go into a run's plan.json and are shown as ROS parameters.
_SHOWN = pydantic.PlainSerializer(without_password, when_used="json")
Source = Annotated[str, pydantic.BeforeValidator(_source), _SHOWN]
Turn = Annotated[int, pydantic.Field(multiple_of=90)]
Fov = Annotated[float, pydantic.Field(gt=10, lt=170)]
Delay = Annotated[float, pydantic.Field(ge=0, le=0.3)]  # the mission would call later frames stale


class PiSettings(Section):
    front_camera: Source = setting("", "", "picamera:N, a USB index or device, a URL, or none")
    down_camera: Source = setting("picamera:0", "", "The same, looking down")
    front_turn_deg: Turn = setting(0, "°", "Turn its picture clockwise, until the sky is on top")
    down_turn_deg: Turn = setting(0, "°", "The same, until the nose is on top")
    front_fov_deg: Fov | None = setting(None, "°", "Across its unturned picture; else its module's")
    down_fov_deg: Fov | None = setting(None, "°", "The same, for the down camera")
    front_delay_s: Delay = setting(0.1, "s", "How late a USB or network camera's frames arrive")
    down_delay_s: Delay = setting(0.1, "s", "The same, for the down camera")
    mpu6050: bool = setting(True, "", "Without an autopilot, take the attitude from an MPU6050")
    i2c_bus: int = setting(1, "", "Its bus, /dev/i2c-N", ge=0)
    i2c_address: int = setting(0x68, "", "Its address: 0x68, or 0x69", ge=0x68, le=0x69)
    imu_roll_deg: float = setting(0.0, "°", "The chip's mounting: right side down; 180 is inverted")
    imu_pitch_deg: float = setting(0.0, "°", "Its x axis below the horizon")
    imu_yaw_deg: float = setting(0.0, "°", "Its x axis left of the nose")
    takeoff_height_m: float = setting(2.0, "m", "Where a take-off ends", ge=0.8, le=10)
