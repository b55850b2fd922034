"""Settings of the Tello's driver."""

from pathlib import Path
from typing import Literal

from drone_stack.core.settings import Section, setting


class TelloSettings(Section):
    calibration: Path | None = setting(
        None, "", "What doctor --calibrate saves; else tello_calibration.yaml in your config folder"
    )
    reply_port: int = setting(8889, "", "Our UDP port for commands; 0 is any", ge=0, le=65535)
    state_port: int = setting(8890, "", "Our UDP port for its state", ge=1, le=65535)
    video_port: int = setting(11111, "", "Our UDP port for its video", ge=1, le=65535)
    least_battery: float = setting(0.15, "", "Not even a pilot takes off with less", ge=0, le=1)
    down_fov_deg: float = setting(60.0, "°", "Along the down picture's long side", gt=10, lt=170)
    down_turn_deg: Literal[0, 90, 180, 270] = setting(
        90, "°", "The clockwise turn that brings the nose to the top of the down picture"
    )
