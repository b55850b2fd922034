"""The default locator: W-MobileNet's three branches on pretrained MobileNetV2 features.

The bins of position are the keyframes, and those of orientation are sideways shifts of the
feature map. One correlation with each keyframe's template scores both. The regressors read how
the best template's cells moved, which means the same all along the route, so they need few views.
"""

from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from drone_stack.core.camera import Camera
from drone_stack.core.files import shipped
from drone_stack.learning.locator.heads import SPEED_BINS, BinnedBranch

STRIDE = 16
INPUT_PIXELS = 176 * 128
TRUNK_FILE = "mobilenetv2_trunk.safetensors"
TRUNK_CHANNELS, CHANNELS = 96, 48
IMAGENET_MEAN, IMAGENET_STD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
# Sky above and ground below match at any shift, and anywhere. That part of a score is discounted.
LAYOUT_DISCOUNT = 0.6
REACH_X, REACH_Y = 2, 1  # cells that a template's cell is looked for
DISPLACEMENTS = (2 * REACH_X + 1) * (2 * REACH_Y + 1)
PER_CELL, HIDDEN = 4, 64


class Trunk(nn.Module):
    """ImageNet's MobileNetV2 as far as stride 16, from the shipped weights: no download."""

    def __init__(self) -> None:
        super().__init__()
        net: Any = timm.create_model("mobilenetv2_100", features_only=True, out_indices=(3,))
        net.blocks = net.blocks[:5]
        self.net = net
        self.net.load_state_dict(load_file(shipped("models", TRUNK_FILE)))
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        """(n, height, width, 3) to (n, rows, columns, channels)."""
        normalised = (pixels - pixels.new_tensor(IMAGENET_MEAN)) / pixels.new_tensor(IMAGENET_STD)
        return self.net(normalised.permute(0, 3, 1, 2))[0].permute(0, 2, 3, 1)


class Regressors(nn.Module):
    """All that is trained by gradient."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        # Every cell's matches are read by the same small layers, which keeps overfitting off.
        self.each_cell = nn.Sequential(
            nn.Linear(DISPLACEMENTS, 24), nn.SiLU(), nn.Linear(24, PER_CELL)
        )
        self.hidden = nn.Sequential(nn.Dropout(0.2), nn.Linear(cells * PER_CELL, HIDDEN), nn.SiLU())
        self.last = nn.Linear(
            HIDDEN, 4
        )  # offset in route scales, then the rest of the yaw in cells
        self.speed = BinnedBranch(TRUNK_CHANNELS, *SPEED_BINS)

    def forward(self, volume: Tensor) -> Tensor:
        return self.last(self.hidden(self.each_cell(volume).flatten(1))).float()


class PretrainedLocator(nn.Module):
    mean: Tensor
    projection: Tensor
    templates: Tensor

    def __init__(self, camera: Camera, keyframes: int, scale_m: float) -> None:
        super().__init__()
        self.rows, self.columns = camera.height // STRIDE, camera.width // STRIDE
        self.reach = max(self.columns // 3, 1)
        self.rad_per_cell = camera.horizontal_fov_rad / self.columns
        self.scale_m = scale_m
        self.trunk = Trunk()
        self.regressors = Regressors(self.rows * self.columns)
        self.register_buffer("mean", torch.zeros(self.rows, self.columns, TRUNK_CHANNELS))
        self.register_buffer("projection", torch.zeros(CHANNELS, TRUNK_CHANNELS))
        self.register_buffer(
            "templates", torch.zeros(keyframes, self.rows * self.columns * CHANNELS)
        )

    def centred(self, features: Tensor) -> Tensor:
        """Less what the whole route shares, and what the whole frame shares: its weather."""
        features = features - self.mean
        return features - features.mean(dim=(1, 2), keepdim=True)

    def embed(self, features: Tensor) -> Tensor:
        """Whitened cells (n, rows, columns, CHANNELS), each of unit length."""
        cells = functional.linear(self.centred(features), self.projection)
        return cells * torch.rsqrt(cells.square().sum(dim=3, keepdim=True) + 1e-6)

    def shifted(self, cells: Tensor) -> Tensor:
        """(n, shifts, values), of about unit length. Shift i undoes a left turn of i - reach."""
        padded = functional.pad(cells, (0, 0, self.reach, self.reach))
        windows = [padded[:, :, i : i + self.columns].flatten(1) for i in range(2 * self.reach + 1)]
        return torch.stack(windows, dim=1) * (self.rows * self.columns) ** -0.5

    def match(self, shifted: Tensor, templates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each template (n, keyframes): its score, its best shift, and that as a finer yaw."""
        correlation = functional.linear(shifted, templates)
        peak, shift = correlation.max(dim=1)
        bins = torch.arange(correlation.shape[1], device=shift.device, dtype=peak.dtype)[:, None]
        side = bins - shift[:, None].to(peak.dtype)
        before, after = (
            peak
            + ((correlation - peak[:, None]) * functional.relu(1 - (side - step).abs())).sum(dim=1)
            for step in (-1, 1)
        )
        within = (0.5 * (before - after) / (before - 2 * peak + after - 1e-6)).clamp(-0.5, 0.5)
        return peak - LAYOUT_DISCOUNT * correlation.mean(dim=1), shift, shift + within - self.reach

    def volume(self, live: Tensor, template: Tensor) -> Tensor:
        """How well each cell of a template (n, values) matches each live cell near it."""
        shape = (-1, self.rows, self.columns, CHANNELS)
        padded = functional.pad(live.reshape(shape), (0, 0, REACH_X, REACH_X, REACH_Y, REACH_Y))
        template = template.reshape(shape) * (self.rows * self.columns)
        layers = [
            (padded[:, y : y + self.rows, x : x + self.columns] * template).sum(dim=3).flatten(1)
            for y in range(2 * REACH_Y + 1)
            for x in range(2 * REACH_X + 1)
        ]
        return torch.stack(layers, dim=2)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """One frame at a time."""
        features = self.trunk(pixels)
        shifted = self.shifted(self.embed(features))
        scores, shifts, turns = self.match(shifted, self.templates)
        best = scores.argmax(dim=1)
        shift = shifts[0].index_select(0, best)
        live = shifted[0].index_select(0, shift)
        regressed = self.regressors(self.volume(live, functional.embedding(best, self.templates)))
        turns = torch.where(
            scores >= scores.amax(dim=1, keepdim=True), turns + regressed[:, 3:], turns
        )
        return {
            "scores": scores,
            "yaws": turns * self.rad_per_cell,
            "offset": regressed[:, :3] * self.scale_m,
            "speed": self.regressors.speed(features.mean(dim=(1, 2))),
            "view": shifted[:, self.reach],
        }
