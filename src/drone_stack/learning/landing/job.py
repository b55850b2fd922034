"""From folders of photographs to model files: what `train landing` does."""

import copy
import hashlib
import itertools
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import remove, written_whole
from drone_stack.core.progress import Progress, silent
from drone_stack.learning.export import export
from drone_stack.learning.landing.datasets import Pair, read_dataset, split
from drone_stack.learning.landing.networks import Segmenter
from drone_stack.learning.landing.pruning import narrow_to, thin
from drone_stack.learning.landing.recipe import Outputs, Recipe
from drone_stack.learning.landing.training import train, training_views
from drone_stack.learning.processes import shared_under_torchrun
from drone_stack.learning.trainer import History
from drone_stack.perception.landing.classes import NAMES
from drone_stack.perception.landing.segmenter import Limits
from drone_stack.perception.model_file import Card

CALIBRATION_VIEWS = 96
PRUNING_VIEWS = 48


@dataclass(frozen=True)
class Job:
    data: tuple[Path, ...]
    recipe: Recipe
    simulated: Path | None = None
    start: Path | None = None  # weights to go on from
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    terms: str = ""


def run(job: Job, outputs: Outputs, progress: Progress = silent) -> History:
    """Train, and write the weights and both models. The same job, if cut short, resumes."""
    parts = [split(read_dataset(folder)) for folder in job.data]
    photographs = [pair for part in parts for pair in part["train"]]
    simulated: list[Pair] = []
    if job.simulated:
        parts.append(split(read_dataset(job.simulated)))
        simulated = parts[-1]["train"]
    validation = [pair for part in parts for pair in part["validation"]]

    # Unaugmented: the extremes of augmentation would waste int8's range.
    plain = job.recipe.model_copy(update={"augmentation": "none"})
    views = itertools.islice(training_views(photographs, simulated, plain), CALIBRATION_VIEWS)
    typical = [image for image, _ in views]

    network, teacher = _first_network(job), None
    if job.recipe.channel_share < 1:
        teacher = copy.deepcopy(network).eval() if job.start else None
        varied = itertools.islice(training_views(photographs, simulated, job.recipe), PRUNING_VIEWS)
        pixels = torch.from_numpy(np.stack([image for image, _ in varied]))
        thin(network.encoder, job.recipe.channel_share, network.normalised(pixels))
    name = hashlib.sha256(repr(job).encode()).hexdigest()[:8]
    work_dir = outputs.float_model.with_suffix(f".training-{name}")
    with shared_under_torchrun():
        history = train(
            network, photographs, simulated, validation, job.recipe, work_dir, progress, teacher
        )
    with written_whole(outputs.weights) as scratch:
        save_file(network.state_dict(), scratch)

    sources = ", ".join(path.resolve().name for path in (*job.data, job.simulated) if path)
    samples = int(history[-1]["step"]) * job.recipe.batch
    origin = (
        f"{job.recipe.decoder} decoder on {job.recipe.backbone}; {samples} samples of {sources}"
    )
    origin += f", going on from {job.start.name}." if job.start else "."
    card = Card(
        task="landing",
        width=job.recipe.width,
        height=job.recipe.height,
        colour="grey" if job.recipe.grey else "rgb",
        outputs=("logits",),
        classes=NAMES,
        origin=f"{origin} {job.terms}".strip(),
        parameters=job.limits.model_dump(),
    )
    export(network, card, outputs.float_model)
    progress("exporting", 0.5)
    export(network, card, outputs.int8_model, "int8", typical)
    progress("exporting", 1.0)
    (work_dir / "history.csv").replace(outputs.history)
    remove(work_dir)
    return history


def _first_network(job: Job) -> Segmenter:
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the classifier that we leave out
    torch.manual_seed(job.recipe.seed)
    if job.start is None:
        return Segmenter(job.recipe)
    network = Segmenter(job.recipe.model_copy(update={"pretrained": False}))
    try:
        weights = load_file(job.start)
        narrow_to(network, weights)
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError, OSError, LookupError) as error:
        raise DroneStackError(
            f"{job.start} holds no weights for this recipe and --backbone"
        ) from error
    return network
