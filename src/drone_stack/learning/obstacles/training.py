"""A small U-Net on the two strips, trained on rendered pairs with made-up things pasted in."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress
from drone_stack.learning.export import export
from drone_stack.learning.trainer import Batch, History, Schedule, fit
from drone_stack.perception.model_file import INT8_SUFFIX, Card
from drone_stack.perception.obstacles.change import SMALL

BATCH = 48
BLOBS, POLES = 10, 10  # pictures of a batch into which one is pasted
VALID_WORLDS = 2


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ChangeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = _layer(6, 16, 2)
        self.middle = nn.Sequential(_layer(16, 32, 2), _layer(32, 32))
        self.coarse = nn.Sequential(_layer(32, 48, 2), _layer(48, 48), _layer(48, 32))
        self.up_middle, self.up_fine = _layer(32, 16), _layer(16, 16)
        self.head = nn.Conv2d(16, 4, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        both = torch.cat(pixels.chunk(2, dim=1), dim=3)
        fine = self.fine(((both - both.mean((1, 2), keepdim=True)) / 40).permute(0, 3, 1, 2))
        middle = self.middle(fine)
        middle = self.up_middle(
            middle + functional.interpolate(self.coarse(middle), scale_factor=2)
        )
        fine = self.up_fine(fine + functional.interpolate(middle, scale_factor=2))
        return {"new": functional.pixel_shuffle(self.head(fine), 2)[:, 0].float()}


def _column(rng: np.random.Generator) -> float:
    """Dead ahead from the line, but from a detour as far out as the strip's edge."""
    return rng.normal(SMALL.cx, 10) if rng.random() < 0.4 else rng.uniform(0, SMALL.width)


def _blob(other: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Of any colour, so that the network learns change rather than four kinds of thing."""
    half = np.exp(rng.uniform(np.log((2.5, 7)), np.log((30, 40))))
    centre = _column(rng), rng.normal(SMALL.cy, 4)
    corners = centre + half * rng.uniform(-1, 1, (rng.integers(6, 30), 2))
    texture = other[: SMALL.height][::-1].astype(np.float32)
    colour = rng.uniform(20, 220, 3) * rng.uniform(0.5, 1)
    return corners, colour + rng.random() * (texture - texture.mean())


def _pole(pair: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Often in the picture's most vivid colour, or the network would take it for a gate's post."""
    x, half = _column(rng), np.exp(rng.uniform(0.1, 1.6))
    top = rng.uniform(-SMALL.height, 0.3 * SMALL.height)
    corners = [(x + side * half, y) for side in (-1, 1) for y in (top, SMALL.height)]
    pixels = pair[: SMALL.height].reshape(-1, 3)
    vivid = pixels[np.ptp(pixels, axis=1).argmax()] + rng.normal(0, 22, 3)
    return np.array(corners), vivid if rng.random() < 0.4 else rng.uniform(40, 210, 3)


def _paste(pair: Array, label: Array, corners: Array, surface: Array) -> None:
    shape, live = np.zeros_like(label), pair[: SMALL.height]
    cv2.fillConvexPoly(shape, cv2.convexHull(corners.astype(np.int32)), (1,))
    share = cv2.GaussianBlur(shape.astype(np.float32), (3, 3), 0.5) * live.any(axis=2)
    live[:] = np.clip(live + share[..., None] * (surface - live), 0, 255)
    label[shape > 0] = 1


def _batches(pairs: Array, labels: Array, indoors: Array, first_step: int) -> Iterator[Batch]:
    for step in itertools.count(first_step):
        rng = np.random.default_rng(step)
        chosen = rng.integers(len(pairs), size=BATCH)
        images, marks = pairs[chosen], labels[chosen]
        for index, (pair, label) in enumerate(zip(images[: BLOBS + POLES], marks, strict=False)):
            if index < BLOBS:
                _paste(pair, label, *_blob(images[-1 - index], rng))
            elif not indoors[chosen[index]]:  # there, a near gate's posts shift as far as that
                _paste(pair, label, *_pole(pair, rng))
        images[::2], marks[::2] = images[::2, :, ::-1], marks[::2, :, ::-1]
        images[::3] = images[::3][..., rng.permutation(3)]
        light = rng.uniform(0.75, 1.25, (BATCH, 2, 1, 1)) * rng.uniform(
            0.93, 1.07, (BATCH, 2, 1, 3)
        )
        gains = torch.from_numpy(light).float().repeat_interleave(SMALL.height, dim=1)[:, :, 0]
        pixels = (torch.from_numpy(images) * gains[:, :, None]).clamp_(max=255)
        yield {"pixels": pixels, "labels": torch.from_numpy(marks)}


def _losses(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    odds, known, new = network(batch["pixels"])["new"], batch["labels"] <= 1, batch["labels"] == 1
    # A thing that is still far covers few pixels, and matters most: each picture's weigh alike.
    area = new.sum((1, 2), keepdim=True)
    weights = known * torch.where(new, (300 / (area + 1)).clamp(1, 4), 1.0)
    return {"loss": functional.binary_cross_entropy_with_logits(odds, new.float(), weights)}


def _read(files: Sequence[Path]) -> list[Array]:
    worlds = [dict(np.load(file)) for file in files]
    return [np.concatenate([each[k] for each in worlds]) for k in ("pairs", "labels", "indoors")]


def train(files: Sequence[Path], samples: int, out: Path, progress: Progress) -> History:
    """`files` are rendered worlds, of which the last are kept for validation."""
    torch.manual_seed(0)
    pairs, labels, indoors = _read(files[:-VALID_WORLDS])
    valid_pairs, valid_labels, _ = map(torch.from_numpy, _read(files[-VALID_WORLDS:]))

    def validate(network: nn.Module) -> dict[str, float]:
        odds = network(valid_pairs.float().to(next(network.parameters()).device))["new"].cpu()
        marked = (odds > 0) & (valid_labels <= 1)
        new = valid_labels == 1
        return {"valid_iou": float((marked & new).sum() / (marked | new).sum())}

    network, schedule = ChangeNetwork(), Schedule(max(samples // BATCH, 1), 6e-3, 0.02)
    history = fit(
        network,
        lambda step: _batches(pairs, labels, indoors, step),
        _losses,
        schedule,
        files[0].parent,
        validate,
        progress,
    )
    card = Card(
        task="obstacles",
        width=SMALL.width,
        height=2 * SMALL.height,
        colour="rgb",
        outputs=("new",),
        origin=f"From scratch: {samples} samples of {len(pairs)} simulated pairs, no photographs",
    )
    export(network, card, out)
    export(network, card, out.with_suffix(INT8_SUFFIX), "int8", pairs[:: len(pairs) // 100 + 1])
    return history
