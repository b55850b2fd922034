"""Training a landing network on labelled photographs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from drone_stack.core.progress import Progress, silent
from drone_stack.learning.landing.augment import AUGMENTATIONS, View
from drone_stack.learning.landing.datasets import Pair, resized
from drone_stack.learning.landing.labels import bits
from drone_stack.learning.landing.networks import Segmenter
from drone_stack.learning.landing.recipe import Recipe
from drone_stack.learning.trainer import Batch, History, Schedule, fit, mixed_precision
from drone_stack.perception.landing.classes import Ground

CACHED_PHOTOGRAPHS = 1200  # at most 6 GB
MAX_VALIDATION_PHOTOGRAPHS = 200


def label_loss(logits: Tensor, labels: Tensor, person_weight: float = 1.0) -> Tensor:
    """Cross-entropy of the total probability of the classes that each pixel's label allows."""
    labels = _at_size_of(logits, labels)
    classes = torch.arange(len(Ground), device=labels.device)
    allowed = (torch.arange(1 << len(Ground), device=labels.device)[:, None] >> classes) & 1
    # Classes first: reductions over a short last axis are several times slower.
    likely = logits.float().contiguous().softmax(1) * allowed.float()[labels].permute(0, 3, 1, 2)
    weights = (labels > 0) * torch.where(labels == bits(Ground.PERSON), person_weight, 1.0)
    return -(weights * (likely.sum(1) + 1e-8).log()).sum() / weights.sum().clamp(min=1)


def _divergence(logits: Tensor, taught: Tensor, person_weight: float) -> Tensor:
    """Kullback-Leibler's, from the teacher's answer. Its people count for more."""
    ours, theirs = (each.float().contiguous().log_softmax(1) for each in (logits, taught))
    weights = 1 + (person_weight - 1) * theirs[:, Ground.PERSON].exp()
    return (weights * (theirs.exp() * (theirs - ours)).sum(1)).mean()


def _at_size_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Every nth label. The offset varies, or the network would learn to shift its answer."""
    n = labels.shape[1] // logits.shape[2]
    return torch.stack([mask[at % n :: n, at % n :: n] for at, mask in enumerate(labels)])


def training_views(
    photographs: Sequence[Pair], simulated: Sequence[Pair], recipe: Recipe, first: int = 0
) -> Iterator[View]:
    """Endless augmented samples, each decided by its number alone, so that a run can resume."""
    load = lru_cache(CACHED_PHOTOGRAPHS)(Pair.load)

    def draw(pairs: Sequence[Pair], random: np.random.Generator) -> View:
        return load(pairs[int(random.integers(len(pairs)))])

    for number in itertools.count(first):
        random = np.random.default_rng([recipe.seed, number])
        pairs, name = photographs, str(recipe.augmentation)
        if random.random() < recipe.simulated_share and simulated:
            pairs, name = simulated, "light" if name == "strong" else name
        size = (recipe.width, recipe.height)
        yield _as_input(AUGMENTATIONS[name](partial(draw, pairs, random), size, random), recipe)


def _as_input(view: View, recipe: Recipe) -> View:
    image, labels = view
    return (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None], labels) if recipe.grey else view


def _batch(views: Sequence[View]) -> Batch:
    images, labels = zip(*views, strict=True)
    return {
        "pixels": torch.from_numpy(np.stack(images)),
        "labels": torch.from_numpy(np.stack(labels).astype(np.int32)),
    }


def train(
    network: Segmenter,
    photographs: Sequence[Pair],
    simulated: Sequence[Pair],
    validation: Sequence[Pair],
    recipe: Recipe,
    work_dir: Path,
    progress: Progress = silent,
    teacher: Segmenter | None = None,
) -> History:
    """Train `network` in place: to match the labels or, given a `teacher`, its answers."""
    spaced = validation[:: math.ceil(len(validation) / MAX_VALIDATION_PHOTOGRAPHS) or 1]
    plain = (resized(*pair.load(), recipe.width, recipe.height) for pair in spaced)
    checked = [_batch([_as_input(view, recipe)]) for view in plain]
    kernels = [layer.weight for layer in network.decoder.modules() if isinstance(layer, nn.Conv2d)]

    def batches(step: int) -> Iterator[Batch]:
        views = training_views(photographs, simulated, recipe, step * recipe.batch)
        while True:
            yield _batch(list(itertools.islice(views, recipe.batch)))

    def losses(_: nn.Module, batch: Batch) -> dict[str, Tensor]:
        if teacher:
            with torch.no_grad():
                taught = teacher.to(batch["pixels"].device)(batch["pixels"])["logits"]
            logits = network(batch["pixels"])["logits"]
            return {"loss": _divergence(logits, taught, recipe.person_weight)}
        error = label_loss(network.logits(batch["pixels"]), batch["labels"], recipe.person_weight)
        penalty = recipe.l2 * sum(kernel.square().sum() for kernel in kernels)
        return {"loss": error + penalty, "cross_entropy": error}

    def validate(_: nn.Module) -> dict[str, float]:
        scores = _validation_scores(network, checked)
        return scores | ({"score": -scores["validation_loss"]} if recipe.patience else {})

    steps = math.ceil(recipe.samples / recipe.batch)
    schedule = Schedule(
        steps,
        recipe.learning_rate,
        recipe.weight_decay,
        checks=min(math.ceil(recipe.samples / recipe.epoch_samples), steps),
        decay=recipe.decay,
        patience=recipe.patience or None,
    )
    encoder = [weight for weight in network.encoder.parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": list(network.decoder.parameters())},
        {"params": encoder, "lr": recipe.learning_rate * recipe.encoder_rate},
    ]
    check = validate if checked else None
    if teacher:
        network.freeze_statistics()  # a small batch's own would hide what differs from the teacher
    if recipe.settling_samples:
        _round_to_int8(network, frozen_only=True)  # the layers that learn make up for it
    history = fit(network, batches, losses, schedule, work_dir, check, progress, groups)
    if recipe.settling_samples and not teacher:
        _round_to_int8(network, frozen_only=False)
        count = min(math.ceil(recipe.settling_samples / recipe.batch), steps)
        _settle_statistics(network, itertools.islice(batches(0), count))
    return history


def _round_to_int8(network: Segmenter, frozen_only: bool) -> None:
    """Put kernels on the grid that export will use, while their error can still be made good."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and not (frozen_only and layer.weight.requires_grad):
            kernel = layer.weight.data
            step = kernel.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-12) / 127
            kernel.copy_((kernel / step).round() * step)


def _settle_statistics(network: Segmenter, batches: Iterator[Batch]) -> None:
    """Batch norm remembers only its last few batches, which costs two to four points of IoU."""
    norms = [layer for layer in network.train().modules() if isinstance(layer, nn.BatchNorm2d)]
    with torch.no_grad():
        for count, batch in enumerate(batches, 1):
            for layer in norms:
                layer.momentum = 1 / count
            network(batch["pixels"])
    network.eval()


def _validation_scores(network: Segmenter, batches: Sequence[Batch]) -> dict[str, float]:
    device = network.mean.device
    loss, right, labelled = 0.0, 0, 0
    for batch in batches:
        with mixed_precision(device):
            logits = network.logits(batch["pixels"].to(device)).cpu()
        loss += float(label_loss(logits, batch["labels"])) / len(batches)
        labels = _at_size_of(logits, batch["labels"])
        right += int(((labels >> logits.argmax(1)) & 1).sum())
        labelled += int((labels > 0).sum())
    return {"validation_loss": loss, "validation_accuracy": right / max(labelled, 1)}
