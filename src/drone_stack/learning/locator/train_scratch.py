"""Teaching the paper's networks: whole, on the taught frames, in changed light."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, wrap_angle
from drone_stack.core.progress import Progress
from drone_stack.learning.locator.appearance import another_day
from drone_stack.learning.locator.losses import regression_loss
from drone_stack.learning.locator.recipe import Recipe
from drone_stack.learning.locator.scratch import AsLocator, BranchedMobileNet, Mtrl
from drone_stack.learning.locator.training import BATCH, Trained, start_from
from drone_stack.learning.trainer import Batch, Schedule, fit
from drone_stack.perception.locator.aligner import sight_of
from drone_stack.perception.locator.network import level_view
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.views import without_distortion

PAPER_EPOCHS = 100
LEARNING_RATE = 3e-3  # the paper's 1e-4 is for 77,000 steps, and learns nothing in a few thousand
HOLD_OUT_EVERY = 10
AUGMENTED_SHARE = 0.5


def train(route: Route, recipe: Recipe, work_dir: Path, progress: Progress) -> Trained:
    if route.spacing_m is None:
        raise DroneStackError(f"the {recipe.name} recipe learns positions, so it needs odometry")
    torch.manual_seed(0)
    camera, rows = without_distortion(route.camera, recipe.size, recipe.size), route.keyframes
    net = (
        Mtrl(recipe.size)
        if recipe.name == "mtrl"
        else BranchedMobileNet(recipe.width, recipe.name == "paper")
    )
    if recipe.init:
        start_from(recipe.init, net, retrained=("last",))
    images = [level_view(sight_of(route, index), camera) for index in range(len(rows))]
    labels = np.column_stack([rows["position"], wrap_angle(rows["yaw"]), rows["speed"]])
    held_out = np.arange(len(rows)) % HOLD_OUT_EVERY == 1
    name = recipe.loss or ("adwl" if recipe.name == "paper" else "mse")
    regressions = [regression_loss(name) for _ in labels.T]

    def batch_of(pictures: list[Array], chosen: Array) -> Batch:
        pixels = torch.from_numpy(np.stack(pictures)).float()
        return {"pixels": pixels, "labels": torch.from_numpy(labels[chosen]).float()}

    def batches(step: int) -> Iterator[Batch]:
        rng = np.random.default_rng(step)
        while True:
            chosen = rng.choice(np.flatnonzero(~held_out), BATCH)
            changed = rng.random(BATCH) < AUGMENTED_SHARE
            pairs = zip(chosen, changed, strict=True)
            yield batch_of(
                [another_day(images[i], None, rng) if c else images[i] for i, c in pairs], chosen
            )

    def losses(model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"loss": net.loss(batch["pixels"], batch["labels"], regressions)}

    def validate(model: nn.Module) -> dict[str, float]:
        chosen, device = np.flatnonzero(held_out), next(model.parameters()).device
        pixels = batch_of([images[i] for i in chosen], chosen)["pixels"].to(device)
        errors = (
            torch.cat([model(part)[0] for part in pixels.split(BATCH)]).cpu().numpy()
            - labels[chosen]
        )
        return {
            "position_m": float(np.median(np.linalg.norm(errors[:, :3], axis=1))),
            "yaw_rad": float(np.median(np.abs(wrap_angle(errors[:, 3])))),
        }

    samples = recipe.samples or PAPER_EPOCHS * len(rows)
    schedule = Schedule(max(samples // BATCH, 1), LEARNING_RATE)
    net.to(memory_format=torch.channels_last)
    history = fit(net, batches, losses, schedule, work_dir, validate, progress)
    sigmas = [history[-1]["position_m"]] * 3 + [1.5 * history[-1]["yaw_rad"]]
    return Trained(AsLocator(net, route), net, camera, sigmas, history)
