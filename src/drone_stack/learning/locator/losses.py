"""The regression losses that the W-MobileNet paper compares."""

from collections.abc import Callable

import torch
from torch import Tensor

RegressionLoss = Callable[[Tensor, Tensor], Tensor]  # predicted, actual

LOG_SHIFT = 8.0  # MSLE needs positive values, and scaled labels lie well above -8


class Adwl:
    """Equation 7 as published: (|error| - l)², where l is the previous loss."""

    def __init__(self, initial: float = 0.5) -> None:
        self.previous = initial

    def __call__(self, predicted: Tensor, actual: Tensor) -> Tensor:
        loss = ((predicted - actual).abs() - self.previous).square().mean()
        self.previous = loss.item()
        return loss


def msle(predicted: Tensor, actual: Tensor, shift: float = LOG_SHIFT) -> Tensor:
    logs = [torch.log1p((values + shift).clamp(min=0)) for values in (predicted, actual)]
    return (logs[0] - logs[1]).square().mean()


def mbe(predicted: Tensor, actual: Tensor) -> Tensor:
    return (actual - predicted).mean()


def regression_loss(name: str) -> RegressionLoss:
    functional = torch.nn.functional
    losses: dict[str, RegressionLoss] = {
        "adwl": Adwl(),
        "mse": functional.mse_loss,
        "mae": functional.l1_loss,
        "msle": msle,
        "mbe": mbe,
    }
    return losses[name]
