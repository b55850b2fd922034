"""Teaching the paper's networks: whole, on the same synthetic views as the default."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from drone_stack.core.data import Fix, Pose
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, rotation, wrap_angle
from drone_stack.core.progress import Progress
from drone_stack.learning.locator.losses import regression_loss
from drone_stack.learning.locator.pose_labels import RouteLabels, WorldLabels
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.scratch import AsLocator, BranchedMobileNet, Mtrl
from drone_stack.learning.locator.synthesis import GRID_CELL, Synthesiser
from drone_stack.learning.locator.training import HOLD_OUT_EVERY, SIGMA_NAMES, Trained, start_from
from drone_stack.learning.trainer import Batch, Schedule, fit
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import without_distortion

PAPER_EPOCHS = 100
BATCH = 16  # a quarter of the paper's: a short run gains more from steps
LEARNING_RATE = 2e-3  # the paper's 1e-4 is for 77,000 steps, and learns nothing in a few thousand
SPREAD = 1.3
SAME_DAY_SHARE = 0.65  # the paper leaves 0.8 of its frames unchanged
VALIDATION_VIEWS = 192
MAD_TO_SIGMA = 1.48

View = tuple[Array, Pose, int]  # a picture, where it was taken, and the keyframe that it came from


def train(route: Route, recipe: Recipe, work_dir: Path, progress: Progress) -> Trained:
    if route.spacing_m is None:
        raise DroneStackError(f"the {recipe.name} recipe learns positions, so it needs odometry")
    torch.manual_seed(0)
    rows, side = route.keyframes, recipe.size // GRID_CELL * GRID_CELL
    camera = without_distortion(route.camera, side, side)
    labels = {"world": WorldLabels, "route": RouteLabels}[recipe.labels](route, recipe.bin_m)
    net = (
        Mtrl(side, labels)
        if recipe.name == "mtrl"
        else BranchedMobileNet(recipe.width, recipe.name == "paper", labels.bins)
    )
    if recipe.init:
        start_from(recipe.init, net)
    locator = AsLocator(net, labels)
    synthesisers = [Synthesiser(route, index, camera) for index in range(len(rows))]
    held_out = np.arange(len(rows)) % HOLD_OUT_EVERY == 1
    name = recipe.loss or ("adwl" if recipe.name == "paper" else "mse")
    regressions = [regression_loss(name) for _ in range(len(labels.bins) + 1)]

    def views(among: Array, count: int, rng: np.random.Generator) -> list[View]:
        drawn = []
        for index in rng.choice(np.flatnonzero(among), count).tolist():
            same_day = rng.random() < SAME_DAY_SHARE
            sample = synthesisers[index].sample(rng, SPREAD, recipe.side_views, same_day)
            pose = route.pose_of(Fix(0.0, index, sample.offset, sample.yaw))
            drawn.append((sample.image, pose, index))
        return drawn

    def batches(step: int) -> Iterator[Batch]:
        rng = np.random.default_rng([1, step])
        while True:
            drawn = views(~held_out, BATCH, rng)
            values = [
                [*labels.of(pose, rows["place"][index]), rows["speed"][index]]
                for _, pose, index in drawn
            ]
            yield {"pixels": _pixels(drawn), "labels": torch.tensor(values).float()}

    def losses(model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"loss": net.loss(batch["pixels"], batch["labels"], regressions)}

    validation = views(held_out, VALIDATION_VIEWS, np.random.default_rng(0))

    def validate(model: nn.Module) -> dict[str, float]:
        errors = _errors(locator, route, validation)
        # By the median, since a filter throws out the wild answers.
        sigmas = MAD_TO_SIGMA * np.median(np.abs(errors), axis=0)
        position_m = float(np.median(np.linalg.norm(errors[:, :3], axis=1)))
        return {"position_m": position_m, **dict(zip(SIGMA_NAMES, sigmas, strict=True))}

    samples = recipe.samples or PAPER_EPOCHS * len(rows)
    schedule = Schedule(max(samples // BATCH, 1), LEARNING_RATE, mixed_precision=False)
    net.to(memory_format=torch.channels_last)
    history = fit(net, batches, losses, schedule, work_dir, validate, progress)
    return Trained(locator, net, camera, [history[-1][name] for name in SIGMA_NAMES])


def _pixels(views: list[View]) -> Tensor:
    return torch.from_numpy(np.stack([image for image, _, _ in views])).float()


def _errors(locator: AsLocator, route: Route, views: list[View]) -> Array:
    """Ahead, left, up and yaw (n, 4), each in the level frame of its view's keyframe."""
    device = next(locator.parameters()).device
    parts = [locator(pixels.to(device)) for pixels in _pixels(views).split(BATCH)]
    answers = (torch.cat([part[name] for part in parts]) for name in ("scores", "offset", "yaws"))
    errors = []
    for (_, pose, index), scores, offset, yaws in zip(views, *answers, strict=True):
        best = int(scores.argmax())
        believed = route.pose_of(Fix(0.0, best, offset.numpy(), float(yaws[best])))
        step = (believed.position - pose.position) @ rotation(yaw=route.keyframes["yaw"][index])
        errors.append([*step, wrap_angle(believed.yaw - pose.yaw)])
    return np.array(errors)
