"""W-MobileNet's branch: a softmax over bins, and a regressor within the bin."""

import torch
from torch import Tensor, nn

from drone_stack.learning.locator.losses import RegressionLoss

SPEED_BINS = (0.0, 3.0, 8)  # the paper's: from 0 m/s, 3 m/s wide, eight of them


class BinnedBranch(nn.Module):
    def __init__(self, features: int, low: float, width: float, bins: int) -> None:
        super().__init__()
        self.low, self.width, self.bins = low, width, bins
        self.last = nn.Linear(features, 2 * bins)

    def forward(self, features: Tensor) -> Tensor:
        """The value (n, 1), from the likeliest bin."""
        logits, within = self.last(features).float().chunk(2, dim=1)
        values = self.low + self.width * (
            torch.arange(self.bins, device=within.device) + 0.5 + within
        )
        chosen = (logits >= logits.amax(dim=1, keepdim=True)).float()
        return (values * chosen).sum(dim=1, keepdim=True) / chosen.sum(dim=1, keepdim=True)

    def loss(self, features: Tensor, actual: Tensor, regression: RegressionLoss) -> Tensor:
        logits, within = self.last(features).float().chunk(2, dim=1)
        scaled = (actual - self.low) / self.width
        index = scaled.floor().clamp(0, self.bins - 1).long()
        predicted = within.gather(1, index[:, None])[:, 0]
        return nn.functional.cross_entropy(logits, index) + regression(
            predicted, scaled - index - 0.5
        )
