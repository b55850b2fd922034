"""The choices in teaching."""

from pathlib import Path
from typing import Literal

from drone_stack.core.settings import Section, setting

RecipeName = Literal["default", "paper", "mobilenet-x", "mtrl"]
LabelsName = Literal["world", "route"]
LossName = Literal["mae", "mse", "adwl", "msle", "mbe"]


class Recipe(Section):
    name: RecipeName = setting("default", "", "Which network")
    loss: LossName | None = setting(None, "", "For the regressors; each recipe has its own")
    side_views: bool = setting(True, "", "Synthesise views from beside the taught line")
    samples: int | None = setting(None, "", "Views to train on; each recipe has its own", ge=64)
    size: int = setting(224, "px", "Input side of the networks trained from scratch", ge=64, le=512)
    width: float = setting(1.0, "", "Their width multiplier", ge=0.125, le=2)
    labels: LabelsName = setting("world", "", "Their answer: x, y and z, or along, left and up")
    bin_m: float = setting(45.0, "m", "Width of their position bins", ge=0.2)
    keyframe_interval_s: float = setting(0.5, "s", "Between keyframes, at cruising speed", gt=0)
    fov_deg: float | None = setting(
        None, "°", "Horizontal, for want of a calibration", ge=10, le=170
    )
    init: Path | None = setting(None, "", "A route whose weights to start from")
