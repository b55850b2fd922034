"""Camera calibration files, as ROS's camera_calibration writes them."""

from pathlib import Path
from typing import Any, Literal

import pydantic

from drone_stack.core.camera import COEFFICIENT_COUNTS, Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.settings import read_yaml, validated

MAX_SIDE = 16_384  # pixels


class _File(pydantic.BaseModel):
    """The keys that matter here. Rectification and projection are for stereo pairs."""

    model_config = pydantic.ConfigDict(allow_inf_nan=False)

    image_width: int = pydantic.Field(gt=0, le=MAX_SIDE)
    image_height: int = pydantic.Field(gt=0, le=MAX_SIDE)
    camera_matrix: list[float] = pydantic.Field(min_length=9, max_length=9)
    distortion_model: Literal["plumb_bob", "rational_polynomial"] = "plumb_bob"
    distortion_coefficients: list[float]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _plain(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError("this is not a camera calibration: it has no image_width")
        plain = _lowered(values)
        for key, value in plain.items():
            if isinstance(value, dict):  # a matrix: rows, cols and data
                plain[key] = _lowered(value).get("data")
            elif isinstance(value, str):
                plain[key] = value.lower()
        return plain


def _lowered(values: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in values.items()}


def read_calibration(path: Path) -> Camera:
    file = validated(_File, read_yaml(path), path)
    fx, _, cx, _, fy, cy, *last_row = file.camera_matrix
    inside = 0 < cx < file.image_width and 0 < cy < file.image_height
    if min(fx, fy) <= 0 or not inside or last_row != [0, 0, 1]:
        raise DroneStackError(
            f"{path}: camera_matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1], "
            "with its centre inside the image"
        )
    distortion = tuple(file.distortion_coefficients)
    if len(distortion) not in COEFFICIENT_COUNTS:
        raise DroneStackError(
            f"{path}: distortion_coefficients has {len(distortion)} numbers, not the usual 5 or 8"
        )
    return Camera(file.image_width, file.image_height, fx, fy, cx, cy, distortion)
