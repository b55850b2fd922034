"""The one training loop: resumable, with mixed precision where the processor has it."""

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.progress import Progress, silent

Batch = dict[str, Tensor]
Losses = Callable[[nn.Module, Batch], dict[str, Tensor]]  # "loss" is minimised; all are logged
Validate = Callable[[nn.Module], dict[str, float]]  # "score", if given, is maximised
History = list[dict[str, float]]

WARM_UP = 0.05  # share of a cosine schedule


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.0
    checks: int = 10  # how many times to validate, log and save
    decay: Literal["cosine", "constant", "plateau", "exponential"] = "cosine"
    exponential_rate: float = 0.9  # what is left of the rate after each tenth of the run
    plateau_checks: int = 2  # checks without a better score before "plateau" lowers the rate
    plateau_factor: float = 0.5
    patience: int | None = None  # checks without a better score before stopping early
    mixed_precision: bool = True


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """bfloat16 where the processor computes it natively; elsewhere it would be slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and native)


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

    `batches(step)` streams batches from that step on. A run that finds a checkpoint in `work_dir`
    goes on from it. The history, one row for each check, is also kept there as `history.csv`.
    """
    device = best_device()
    model.to(device)
    groups = parameter_groups or [{"params": [p for p in model.parameters() if p.requires_grad]}]
    optimiser = torch.optim.AdamW(
        groups, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    base_rates = [group["lr"] for group in optimiser.param_groups]
    checkpoint = work_dir / "checkpoint.pt"
    state: dict[str, Any] = {"step": 0, "history": [], "best": None, "stalled": 0, "scale": 1.0}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        model.load_state_dict(state.pop("model"))
        optimiser.load_state_dict(state.pop("optimiser"))

    stream: Iterator[Batch] = iter(batches(state["step"]))
    interval = math.ceil(schedule.steps / schedule.checks)
    while state["step"] < schedule.steps and state["stalled"] < (schedule.patience or math.inf):
        model.train()
        totals: dict[str, float] = defaultdict(float)
        steps = range(state["step"], min(state["step"] + interval, schedule.steps))
        for step in steps:
            for group, rate in zip(optimiser.param_groups, base_rates, strict=True):
                group["lr"] = rate * state["scale"] * _decay(schedule, step)
            batch = {name: values.to(device) for name, values in next(stream).items()}
            with mixed_precision(device, schedule.mixed_precision):
                terms = losses(model, batch)
            optimiser.zero_grad()
            terms["loss"].backward()
            optimiser.step()
            for name, term in terms.items():
                totals[name] += term.item() / len(steps)
            progress("training", (step + 1) / schedule.steps)
        if not math.isfinite(totals["loss"]):
            raise DroneStackError("training diverged: lower the learning rate or change the loss")
        with torch.no_grad():
            scores = validate(model.eval()) if validate else {}
        _record(state, {"step": steps.stop, **totals, **scores}, model, schedule)
        with written_whole(checkpoint) as scratch:
            saved = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | saved, scratch)
        _write_history(state["history"], work_dir / "history.csv")

    if state["best"] is not None:
        model.load_state_dict(state["best"])
    model.cpu().eval()
    return list(state["history"])


def _decay(schedule: Schedule, step: int) -> float:
    if schedule.decay == "exponential":
        return float(schedule.exponential_rate ** (10 * step / schedule.steps))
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
            if schedule.decay == "plateau" and state["stalled"] % schedule.plateau_checks == 0:
                state["scale"] *= schedule.plateau_factor
    state["step"] = row["step"]
    state["history"].append({name: float(value) for name, value in row.items()})


def _write_history(history: History, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[-1]))
        writer.writeheader()
        writer.writerows(history)
