"""How keys and sticks become velocities."""

from pathlib import Path

from drone_stack.core.settings import Section, setting


class TeleopSettings(Section):
    speed: float = setting(1.0, "m/s", "At full stick, or with a key held", gt=0, le=20)
    climb: float = setting(0.5, "m/s", "The same, up and down", gt=0, le=5)
    yaw_rate: float = setting(0.8, "rad/s", "The same, turning", gt=0, le=3)
    gamepad: Path | None = setting(None, "", "A Linux joystick, such as /dev/input/js0")
    slack: float = setting(0.1, "", "Share of a stick's travel that counts as centred", ge=0, lt=1)
    axes: tuple[int, int, int, int] = setting((4, 3, 1, 0), "", "Forward, left, up and turning")
