"""Teaching the default locator. The trunk is frozen, so each view passes through it once."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from drone_stack.core.camera import Camera
from drone_stack.core.data import Fix
from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress
from drone_stack.learning.locator.losses import regression_loss
from drone_stack.learning.locator.pretrained import (
    CHANNELS,
    INPUT_PIXELS,
    STRIDE,
    PretrainedLocator,
)
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.synthesis import Synthesiser
from drone_stack.learning.locator.training import HOLD_OUT_EVERY, SIGMA_NAMES, Trained, start_from
from drone_stack.learning.trainer import Batch, Schedule, fit, mixed_precision
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import ideal_camera

DAYS = 8  # other days that are averaged into a template
SEEN_WEIGHT = 2.0  # of the day that was really seen, among them
TEMPLATE_SPREAD = 0.1
WHITENING_KEYFRAMES = 150
VIEWS_PER_KEYFRAME, VIEW_LIMITS = 20, (2500, 10_000)
EPOCHS, BATCH = 25, 64
NEIGHBOURS = 2  # keyframes either way that a view may be matched to


def train(route: Route, recipe: Recipe, work_dir: Path, progress: Progress) -> Trained:
    torch.manual_seed(0)
    camera = ideal_camera(route.camera, INPUT_PIXELS, STRIDE)
    network = PretrainedLocator(camera, len(route.keyframes), route.scale_m)
    views = recipe.samples or int(np.clip(VIEWS_PER_KEYFRAME * len(route.keyframes), *VIEW_LIMITS))
    if recipe.init:
        start_from(recipe.init, network.regressors)
        views = recipe.samples or views // 4
    cache = work_dir / "views.safetensors"
    if not cache.exists():
        with torch.no_grad(), written_whole(cache) as scratch:
            _imprint(network, route, camera, progress)
            examples = _examples(network, route, camera, recipe, views, progress)
            save_file(examples | dict(network.named_buffers(recurse=False)), scratch)
    examples = load_file(cache)
    for name, buffer in network.named_buffers(recurse=False):
        buffer.copy_(examples.pop(name))
    held_out = examples.pop("held_out")
    training, validation = (
        {k: v[rows] for k, v in examples.items()} for rows in (~held_out, held_out)
    )
    regression = regression_loss(recipe.loss or "mae")
    regressors = network.regressors
    units = torch.tensor([route.scale_m] * 3 + [network.rad_per_cell])

    def batches(step: int) -> Iterator[Batch]:
        generator = torch.Generator().manual_seed(step)
        while True:
            rows = torch.randint(len(training["pose"]), (BATCH,), generator=generator)
            yield {name: values[rows].float() for name, values in training.items()}

    def losses(model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        pose = regression(model(batch["volume"]), batch["pose"])
        speed = regressors.speed.loss(batch["pooled"], batch["speed"], nn.functional.mse_loss)
        return {"loss": pose + speed, "pose_loss": pose}

    def validate(model: nn.Module) -> dict[str, float]:
        batch = {k: v.to(regressors.last.weight.device).float() for k, v in validation.items()}
        errors = (model(batch["volume"]) - batch["pose"]).cpu() * units
        speed_errors = regressors.speed(batch["pooled"])[:, 0] - batch["speed"]
        return {
            "position_m": errors[:, :3].norm(dim=1).median().item(),
            **dict(zip(SIGMA_NAMES, errors.square().mean(dim=0).sqrt().tolist(), strict=True)),
            "speed": speed_errors.abs().mean().item(),
        }

    schedule = Schedule(max(EPOCHS * views // BATCH, 10), 5e-3, 0.1, mixed_precision=False)
    history = fit(regressors, batches, losses, schedule, work_dir, validate, progress)
    # Real views hold what synthetic ones lack, and a net that saw no offsets reports none.
    floors = [0.2 * route.scale_m] * 3 + [0.02]
    sigmas = np.maximum([history[-1][name] for name in SIGMA_NAMES], floors)
    return Trained(network, regressors, camera, sigmas.tolist())


def _features(network: PretrainedLocator, images: list[Array]) -> Tensor:
    with mixed_precision(torch.device("cpu")):
        return network.trunk(torch.from_numpy(np.stack(images)).float()).float()


def _days(network: PretrainedLocator, route: Route, camera: Camera, index: int) -> Tensor:
    """Features of a keyframe as it was seen, then on other days."""
    synthesiser, rng = Synthesiser(route, index, camera), np.random.default_rng([0, index])
    others = [synthesiser.sample(rng, TEMPLATE_SPREAD).image for _ in range(DAYS)]
    return _features(network, [synthesiser.view(np.zeros(3), np.eye(3))[0], *others])


def _imprint(network: PretrainedLocator, route: Route, camera: Camera, progress: Progress) -> None:
    """Set the whitening and the templates, which need no gradient."""
    count = len(route.keyframes)
    spread = np.unique(np.linspace(0, count - 1, WHITENING_KEYFRAMES).astype(int)).tolist()
    early = {}
    for index in spread:
        early[index] = _days(network, route, camera, index)
        progress("keyframe features", len(early) / count)
    features = torch.cat(list(early.values()))
    network.mean.copy_(features.mean(dim=0))
    variances, axes = torch.linalg.eigh(network.centred(features).flatten(0, 2).T.cov())
    network.projection.copy_((axes / (variances.clamp(min=0) + 1e-6).sqrt())[:, -CHANNELS:].T)
    weights = torch.tensor([SEEN_WEIGHT] + [1.0] * DAYS)
    rest = sorted(set(range(count)) - set(spread))
    for done, index in enumerate(spread + rest, 1):
        days = early.pop(index) if index in early else _days(network, route, camera, index)
        network.templates[index] = nn.functional.normalize(
            weights @ network.embed(days).flatten(1), dim=0
        )
        progress("keyframe features", max(done, len(spread)) / count)


def _examples(
    network: PretrainedLocator,
    route: Route,
    camera: Camera,
    recipe: Recipe,
    views: int,
    progress: Progress,
) -> dict[str, Tensor]:
    """Synthetic views, each matched to a keyframe as in flight and labelled relative to it."""
    rows = route.keyframes
    parts: list[dict[str, Tensor]] = []
    sources = np.linspace(0, len(rows), views, endpoint=False).astype(int).tolist()
    for index, repeats in itertools.groupby(sources):
        synthesiser, rng = Synthesiser(route, index, camera), np.random.default_rng([1, index])
        samples = [
            synthesiser.sample(rng, rng.choice((0.4, 1, 1.6)), recipe.side_views) for _ in repeats
        ]
        features = _features(network, [sample.image for sample in samples])
        shifted = network.shifted(network.embed(features))
        reach = NEIGHBOURS if route.spacing_m else 0
        near = (
            np.flatnonzero(np.abs(rows["place"] - rows["place"][index]) <= reach)
            if reach
            else np.array([index])
        )
        scores, shifts, turns = network.match(shifted, network.templates[near])
        each, best = torch.arange(len(samples)), scores.argmax(dim=1)
        shift, keyframes = shifts[each, best], near[best.numpy()]
        labels = []
        for sample, keyframe, turn in zip(samples, keyframes, turns[each, best], strict=True):
            fix = route.relative_to(
                keyframe, route.pose_of(Fix(0.0, index, sample.offset, sample.yaw))
            )
            labels.append(
                [*fix.offset / route.scale_m, fix.yaw / network.rad_per_cell - float(turn)]
            )
        part = {
            "volume": network.volume(shifted[each, shift], network.templates[keyframes]).half(),
            "pooled": features.mean(dim=(1, 2)),
            "pose": torch.tensor(labels).float(),
            "speed": torch.full((len(samples),), float(rows["speed"][index])),
            "held_out": torch.full((len(samples),), len(parts) % HOLD_OUT_EVERY == 1),
        }
        parts.append(part)
        progress("side views", (index + 1) / len(rows))
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
