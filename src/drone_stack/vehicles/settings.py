"""Settings that every vehicle has."""

from pathlib import Path

from drone_stack.core.settings import Section, setting


class VehicleSettings(Section):
    command_timeout_s: float = setting(0.35, "s", "Hover when cmd_vel is older", gt=0, le=1)
    land_after_s: float = setting(3.0, "s", "Land when cmd_vel has been silent so long", gt=0)
    stick_deadband: float = setting(0.05, "m/s, rad/s", "Sticks moved further take over", ge=0)
    pilot_silence_s: float = setting(10.0, "s", "Land when the pilot is silent so long", gt=0)
    front_calibration: Path | None = setting(None, "", "The front camera's calibration YAML")
    down_calibration: Path | None = setting(None, "", "The down camera's")
    frame_width: int = setting(320, "px", "Wider frames are shrunk to this", ge=64, le=4096)
