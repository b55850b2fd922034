"""From labelled sets to a model file, a checkpoint and training curves."""

import copy
import math
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import remove
from drone_stack.core.progress import Progress, silent
from drone_stack.learning.export import Precision, export
from drone_stack.learning.processes import shared_under_torchrun
from drone_stack.learning.steering.batches import Batches
from drone_stack.learning.steering.checkpoint import Checkpoint, save_checkpoint
from drone_stack.learning.steering.datasets import read_samples
from drone_stack.learning.steering.losses import Objective, balancing_weights, class_labels
from drone_stack.learning.steering.network import SteeringNetwork
from drone_stack.learning.steering.recipes import Recipe
from drone_stack.learning.steering.samples import (
    TURN_BY_LABELS,
    Labels,
    Sample,
    Split,
    split_samples,
    spread,
)
from drone_stack.learning.steering.threshold import choose_threshold
from drone_stack.learning.trainer import Batch, History, Schedule, fit, mixed_precision
from drone_stack.perception.model_file import INT8_SUFFIX, Card
from drone_stack.perception.steering.judgement import CLASSES
from drone_stack.perception.steering.model import Parameters

MAX_VALID_FRAMES = 1000  # of each set
CHECKS = 6

Sets = list[list[Sample]]


@dataclass(frozen=True)
class Job:
    data: Sequence[Path]
    recipe: Recipe
    validation: Sequence[Path] = ()  # if given, all of `data` is trained on
    split: Split = "flights"
    test_share: float = 0.0
    labels: Labels = "ours"
    teacher: Path | None = None
    start: Path | None = None  # a checkpoint to go on from, instead of pretrained weights
    seed: int = 42


def _read_sets(job: Job, scratch: Path) -> tuple[Sets, Sets]:
    """The training and the validation frames of each set."""
    train = [read_samples(root, scratch, job.labels) for root in job.data]
    valid = [read_samples(root, scratch, job.labels) for root in job.validation]
    if not valid:
        parts = [split_samples(samples, job.split, job.test_share) for samples in train]
        train, valid = [part["train"] for part in parts], [part["valid"] for part in parts]
    for root, samples in zip(job.data, train, strict=True):
        if not samples:
            raise DroneStackError(f"{root} has no frames in its training partition")
    if not any(valid):
        raise DroneStackError("no flight is left to validate on: give two or more, or --validation")
    return train, [spread(samples, MAX_VALID_FRAMES) for samples in valid if samples]


def _labelled_heads(recipe: Recipe, samples: Sequence[Sample]) -> tuple[str, ...]:
    steers = any(not math.isnan(sample.yaw_rate) for sample in samples)
    labelled = {
        "steering": steers,
        "yaw_rate": steers,
        "collision": any(not math.isnan(sample.collision) for sample in samples),
        "log_room": any(sample.room for sample in samples),
    }
    return tuple(head for head in recipe.heads if labelled[head])


def _predict(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    device = next(network.parameters()).device
    with torch.no_grad(), mixed_precision(device):
        parts = [network(pixels.to(device)) for pixels in batch["pixels"].split(32)]
    return {name: torch.cat([part[name] for part in parts]).cpu() for name in parts[0]}


def _network(job: Job, samples: Sequence[Sample], teacher: Checkpoint | None) -> SteeringNetwork:
    """A head that nothing teaches is left out, so that it cannot be mistaken for a trained one."""
    if job.start:
        return Checkpoint(job.start).network
    taught = {*_labelled_heads(job.recipe, samples), *(teacher.network.heads if teacher else ())}
    heads = tuple(head for head in job.recipe.heads if head in taught)
    return SteeringNetwork(job.recipe.model_copy(update={"heads": heads}))


def _objective(
    job: Job, samples: Sequence[Sample], network: SteeringNetwork, teacher: Checkpoint | None
) -> Objective:
    yaw_rates, collisions = torch.tensor([(s.yaw_rate, s.collision) for s in samples]).T
    if job.recipe.augment:  # mirroring evens out left and right
        yaw_rates = torch.cat([yaw_rates, -yaw_rates])
    turn_rad_s = TURN_BY_LABELS[job.labels]
    labels = class_labels(yaw_rates, collisions, turn_rad_s)
    weights = {
        "steering": balancing_weights(labels["steering"], len(CLASSES)),
        "collision": balancing_weights(labels["collision"], 2),
    }
    anchor = copy.deepcopy(network) if job.recipe.anchor and job.recipe.pretrained else None
    return Objective(job.recipe, turn_rad_s, weights, teacher.network if teacher else None, anchor)


def _threshold(network: SteeringNetwork, valid: Sequence[Batch], recall: float | None) -> float:
    """Set on real flights if any meets an obstacle: models are less sure there than in renders."""
    if recall is None or "collision" not in network.heads:
        return 0.5
    risks = torch.cat([_predict(network, batch)["collision"][:, 0].sigmoid() for batch in valid])
    labels = torch.cat([batch["collision"] for batch in valid])
    real = torch.cat([batch["log_room"][:, 0].isnan() for batch in valid])
    if (labels[real] == 1).any():
        risks, labels = risks[real], labels[real]
    return choose_threshold(risks.numpy(), labels.numpy(), recall)


def _card(job: Job, network: SteeringNetwork, sets: Sets, steps: int) -> Card:
    """Without its parameters, which are known only after training."""
    shape = network.recipe  # with `job.start`, not the job's
    sources = [f"{root.name} ({len(each)})" for root, each in zip(job.data, sets, strict=True)]
    return Card(
        task="steering",
        width=shape.width,
        height=shape.height,
        colour=shape.colour,
        outputs=network.outputs,
        classes=CLASSES,
        origin=f"{job.start.name if job.start else shape.backbone}, {steps * job.recipe.batch} "
        f"samples with {job.recipe.loss} loss, from the frames of {', '.join(sources)}",
    )


def _validate(objective: Objective, valid: Sequence[Batch], model: nn.Module) -> dict[str, float]:
    terms = [objective.supervised(_predict(model, batch), batch) for batch in valid]
    losses = [float(sum(each.values())) for each in terms]
    scores = {f"valid_loss_{n}": loss for n, loss in enumerate(losses, 1)}
    # A rate that decays to nothing ends on its best weights; a constant one may not.
    return scores | ({"score": -sum(losses)} if objective.recipe.decay == "constant" else {})


def train(
    job: Job,
    out: Path,
    precision: Precision = "int8-weights",
    progress: Progress = silent,
    int8_too: bool = False,
) -> tuple[Card, History]:
    """Write `out`, and beside it a checkpoint. The same job, if interrupted, resumes."""
    torch.manual_seed(job.seed)
    recipe = job.recipe
    work_dir = out.with_name(f"{out.stem}.training-{zlib.crc32(repr(job).encode()):08x}")
    with tempfile.TemporaryDirectory() as scratch:
        sets, valid_sets = _read_sets(job, Path(scratch))
        samples = [sample for each in sets for sample in each]
        teacher = Checkpoint(job.teacher) if job.teacher else None
        network = _network(job, samples, teacher)
        steps = math.ceil(recipe.epochs * len(samples) / recipe.batch)
        card = _card(job, network, sets, steps)
        batches = Batches(sets, recipe, card, job.seed)
        objective = _objective(job, batches.epoch(0), network, teacher)
        valid = [batches.plain(each) for each in valid_sets]
        validate = partial(_validate, objective, valid)
        schedule = Schedule(steps, recipe.learning_rate, recipe.weight_decay, CHECKS, recipe.decay)
        groups = network.parameter_groups(recipe)
        with shared_under_torchrun():
            history = fit(
                network, batches, objective, schedule, work_dir, validate, progress, groups
            )

    parameters = Parameters(
        threshold=_threshold(network, valid, recipe.recall),
        turn_rad_s=objective.turn_rad_s,
        **network.cost(),
    )
    card = card.model_copy(update={"parameters": parameters.model_dump()})
    save_checkpoint(network, card, out.with_suffix(".safetensors"))
    typical = [frame.numpy() for batch in valid for frame in batch["pixels"][::10]]
    export(network, card, out, precision, typical)
    if int8_too:
        export(network, card, out.with_suffix(INT8_SUFFIX), "int8-dense")
    remove(work_dir)
    return card, history
