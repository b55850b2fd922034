"""The one training loop: resumable, in mixed precision, on any number of processors or GPUs."""

import csv
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.progress import Progress, silent
from drone_stack.learning import processes

Batch = dict[str, Tensor]
Losses = Callable[[nn.Module, Batch], dict[str, Tensor]]  # "loss" is minimised; all are logged
Validate = Callable[[nn.Module], dict[str, float]]  # "score", if given, is maximised
History = list[dict[str, float]]

WARM_UP = 0.05  # share of a cosine schedule

EXPONENTIAL_RATE = 0.9  # what is left of the rate after each tenth of the run
PLATEAU_CHECKS, PLATEAU_FACTOR = 2, 0.5  # so many checks without a better score cut the rate so


@dataclass(frozen=True)
class Schedule:
    steps: int  # batches, over all processes
    learning_rate: float
    weight_decay: float = 0.0
    checks: int = 10  # how many times to validate, log and save
    decay: Literal["cosine", "constant", "plateau", "exponential"] = "cosine"
    patience: int | None = None  # checks without a better score before stopping early
    mixed_precision: bool = True


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that it computes natively. An emulated one is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    half = _half_type(device)
    return torch.autocast(device.type, half, enabled=enabled and half is not None)


class _Objective(nn.Module):
    """A batch to its losses. Gradients are shared only for what happens within one `forward`."""

    def __init__(self, model: nn.Module, losses: Losses) -> None:
        super().__init__()
        self.model, self._losses = model, partial(losses, model)
        # A batch may leave a head unused. torch warns if we allow for that and nothing ever is.
        self.unused = nn.Parameter(torch.zeros(()))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        terms = self._losses(batch)
        return {name: term if name == "loss" else term.detach() for name, term in terms.items()}


class _Learner:
    """Takes steps, each on one batch from every process."""

    def __init__(
        self, model: nn.Module, losses: Losses, schedule: Schedule, groups: list[dict[str, Any]]
    ) -> None:
        self._device, self._mixed = best_device(), schedule.mixed_precision
        self._objective: nn.Module = _Objective(model, losses).to(self._device)
        if processes.count() > 1:
            # A 1 x 1 kernel's gradient has other strides than its weights, which costs nothing.
            warnings.filterwarnings("ignore", "Grad strides do not match")
            self._objective = DistributedDataParallel(self._objective, find_unused_parameters=True)
        self.optimiser = torch.optim.AdamW(
            groups, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        # Adam learns as much from each sample if its rate grows with the root of the batch size.
        growth = math.sqrt(processes.count())
        self._rates = [growth * group["lr"] for group in self.optimiser.param_groups]
        underflows = self._mixed and _half_type(self._device) is torch.float16
        self._scaler = torch.amp.GradScaler(self._device.type, enabled=underflows)

    def step(self, batch: Batch, share_of_rate: float) -> dict[str, Tensor]:
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * share_of_rate
        batch = {name: values.to(self._device) for name, values in batch.items()}
        with mixed_precision(self._device, self._mixed):
            terms: dict[str, Tensor] = self._objective(batch)
        self.optimiser.zero_grad()
        self._scaler.scale(terms["loss"]).backward()
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return {name: term.detach().float() for name, term in terms.items()}


def fit(
    model: nn.Module,
    batches: Callable[[int], Iterable[Batch]],
    losses: Losses,
    schedule: Schedule,
    work_dir: Path,
    validate: Validate | None = None,
    progress: Progress = silent,
    parameter_groups: list[dict[str, Any]] | None = None,
) -> History:
    """Train `model` in place, leaving it on the CPU with its best weights (or its last).

    `batches(step)` streams batches from that step on, without end. Within
    `processes.shared_under_torchrun`, each process reads its own stretch of that stream.

    A run that finds a checkpoint in `work_dir` goes on from it. The history, one row for each
    check, is also kept there as `history.csv`.
    """
    groups = parameter_groups or [{"params": [p for p in model.parameters() if p.requires_grad]}]
    learner = _Learner(model, losses, schedule, groups)
    checkpoint = work_dir / "checkpoint.pt"
    state: dict[str, Any] = {"step": 0, "history": [], "best": None, "stalled": 0, "scale": 1.0}
    if saved := processes.from_first(partial(_load, checkpoint)):
        model.load_state_dict(saved.pop("model"))
        learner.optimiser.load_state_dict(saved.pop("optimiser"))
        state = saved

    rank, count, seed = processes.rank(), processes.count(), torch.initial_seed()
    stream = iter(batches(rank * math.ceil(schedule.steps / count) + state["step"] // count))
    interval = math.ceil(schedule.steps / schedule.checks)
    while state["step"] < schedule.steps and state["stalled"] < (schedule.patience or math.inf):
        model.train()
        torch.manual_seed((seed + state["step"] + rank) % 2**64)  # dropout, the same on resuming
        totals: dict[str, Any] = defaultdict(float)  # tensors: reading one would stall a GPU
        steps = range(state["step"], min(state["step"] + interval, schedule.steps), count)
        for step in steps:
            terms = learner.step(next(stream), state["scale"] * _decay(schedule, step))
            for name, term in terms.items():
                totals[name] = totals[name] + term / len(steps)
            if rank == 0:
                progress("training", min((step + count) / schedule.steps, 1.0))
        row = {"step": steps[-1] + count} | processes.from_first(
            partial(_check, model, totals, validate)
        )
        if not math.isfinite(row["loss"]):
            raise DroneStackError("training diverged: lower the learning rate or change the loss")
        _record(state, row, model, schedule)
        if rank == 0:
            _write_history(state["history"], work_dir / "history.csv")
            with written_whole(checkpoint) as scratch:
                learnt = {"model": model.state_dict(), "optimiser": learner.optimiser.state_dict()}
                torch.save(state | learnt, scratch)

    if state["best"] is not None:
        model.load_state_dict(state["best"])
    model.cpu().eval()
    return list(state["history"])


def _load(checkpoint: Path) -> dict[str, Any] | None:
    return torch.load(checkpoint, "cpu", weights_only=True) if checkpoint.exists() else None


def _check(
    model: nn.Module, totals: dict[str, Tensor], validate: Validate | None
) -> dict[str, Any]:
    with torch.no_grad():
        scores = validate(model.eval()) if validate else {}
    return {name: float(value) for name, value in (totals | scores).items()}


def _decay(schedule: Schedule, step: int) -> float:
    if schedule.decay == "exponential":
        return float(EXPONENTIAL_RATE ** (10 * step / schedule.steps))
    if schedule.decay != "cosine":
        return 1.0
    done = (step + 1) / schedule.steps
    return min(done / WARM_UP, 0.5 + 0.5 * math.cos(math.pi * step / schedule.steps))


def _record(
    state: dict[str, Any], row: dict[str, float], model: nn.Module, schedule: Schedule
) -> None:
    if "score" in row:
        if all(row["score"] > earlier["score"] for earlier in state["history"]):
            state["best"] = {name: value.clone() for name, value in model.state_dict().items()}
            state["stalled"] = 0
        else:
            state["stalled"] += 1
            if schedule.decay == "plateau" and state["stalled"] % PLATEAU_CHECKS == 0:
                state["scale"] *= PLATEAU_FACTOR
    state["step"] = row["step"]
    state["history"].append({name: float(value) for name, value in row.items()})


def _write_history(history: History, path: Path) -> None:
    with written_whole(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[-1]))
        writer.writeheader()
        writer.writerows(history)
