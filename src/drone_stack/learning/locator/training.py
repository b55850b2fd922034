"""What the recipes share: their result, and starting from an earlier route's weights."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.perception.locator.store import WEIGHTS

HOLD_OUT_EVERY = 8  # keyframes; their views validate
SIGMA_NAMES = ("ahead_m", "left_m", "up_m", "yaw_rad")


@dataclass(frozen=True)
class Trained:
    network: nn.Module  # to export
    reusable: nn.Module  # the part of it that a later route can start from
    camera: Camera  # of its input
    sigmas: list[float]  # of its x, y, z and yaw, on views that it was not trained on


def start_from(route: Path, module: nn.Module) -> None:
    """Load an earlier route's weights, and freeze all but its layers named `last`."""
    try:
        module.load_state_dict(load_file(route / WEIGHTS))
    except (SafetensorError, FileNotFoundError) as error:
        raise DroneStackError(f"{route} has no readable {WEIGHTS} to start from") from error
    except RuntimeError as error:
        raise DroneStackError(
            f"cannot start from {route}: it was taught with another recipe or shape of picture"
        ) from error
    for name, parameter in module.named_parameters():
        parameter.requires_grad = "last" in name.split(".")
