"""The training objective. Each term averages over the frames that have its label."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from drone_stack.learning.steering.network import SteeringNetwork
from drone_stack.learning.steering.recipes import Recipe
from drone_stack.learning.trainer import Batch

FOCUS = 2.0  # gamma of the focal loss (Lin et al. 2017)
REGRESSED = ("yaw_rate", "log_room")
ROOM_WEIGHT = 8.0  # beside the cross-entropies; the paper's terms have no weights
ROOM_QUANTILE = 0.25  # so that doubt shows as less room, never as more
NEAR_ROOM_M = 2.0  # errors further away count for less
NOISE_WEIGHT = 0.15
REAL_SMOOTHING = 0.1  # of collision labels: the few real flights must not be learnt to certainty


def class_labels(yaw_rate: Tensor, collision: Tensor, turn_rad_s: float) -> dict[str, Tensor]:
    """Indices into CLASSES, and into (free, blocked); -1 where there is no label."""
    steering = 1 - (yaw_rate > turn_rad_s).long() + (yaw_rate < -turn_rad_s).long()
    return {
        "steering": steering.masked_fill(yaw_rate.isnan(), -1),
        "collision": collision.nan_to_num(-1).long(),
    }


def balancing_weights(labels: Tensor, classes: int) -> Tensor:
    """Inverse frequency, with a mean of 1 over the labelled frames."""
    counts = torch.bincount(labels[labels >= 0], minlength=classes).clamp(min=1)
    return counts.sum() / (classes * counts)


def _logits(outputs: dict[str, Tensor], head: str) -> Tensor:
    """One collision logit is the two-class softmax with the other held at zero."""
    return functional.pad(outputs[head], (1, 0)) if head == "collision" else outputs[head]


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(values.numel(), 1)


@dataclass(frozen=True)
class Objective:
    recipe: Recipe
    turn_rad_s: float
    class_weights: dict[str, Tensor]
    teacher: SteeringNetwork | None = None
    anchor: SteeringNetwork | None = None  # the network as it was before training

    def __call__(self, network: nn.Module, batch: Batch) -> dict[str, Tensor]:
        outputs = network(batch["pixels"])
        features = outputs.pop("features")
        terms = self.supervised(outputs, batch)
        if self.anchor is not None:
            terms["anchor"] = self.recipe.anchor * _drift(features, self.anchor, batch)
        if "mirrors_of" in batch:
            terms["mirror"] = _mirror_loss(outputs, batch["mirrors_of"])
        if "noisy" in batch:
            terms["noise"] = _noise_loss(outputs, batch["noisy"])
        if self.teacher is not None:
            terms["teacher"] = _distillation_loss(outputs, self.teacher, batch["pixels"])
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    def supervised(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        classes = class_labels(batch["yaw_rate"], batch["collision"], self.turn_rad_s)
        classified = {
            head: self._classification(head, _logits(outputs, head), labels, batch)
            for head, labels in classes.items()
            if head in outputs
        }
        return classified | {
            head: self._regression(head, outputs[head], batch[head].view_as(outputs[head]))
            for head in REGRESSED
            if head in outputs
        }

    def _classification(self, head: str, logits: Tensor, labels: Tensor, batch: Batch) -> Tensor:
        known = labels >= 0
        logits, labels = logits[known], labels[known]
        losses = functional.cross_entropy(logits, labels, reduction="none")
        if head == "collision" and "real" in batch:
            doubt = torch.zeros_like(batch[head]).index_fill(0, batch["real"], REAL_SMOOTHING)
            losses = losses.lerp(-logits.log_softmax(1).mean(1), doubt[known])
        if self.recipe.loss == "focal":
            losses = losses * (1 - torch.exp(-losses)) ** FOCUS
        if self.recipe.loss != "plain":
            losses = losses * self.class_weights[head].to(labels.device)[labels]
        return _mean(losses)

    def _regression(self, head: str, guess: Tensor, truth: Tensor) -> Tensor:
        guess, truth = guess[~truth.isnan()], truth[~truth.isnan()]
        if self.recipe.loss == "plain":
            return _mean((guess - truth).square())
        losses = functional.smooth_l1_loss(guess, truth, reduction="none", beta=0.05)
        if head == "log_room":
            losses = losses * _room_weights(guess.detach(), truth)
        return _mean(losses)


def _room_weights(guess: Tensor, truth: Tensor) -> Tensor:
    side = torch.where(guess > truth, 1 - ROOM_QUANTILE, ROOM_QUANTILE)
    return 2 * ROOM_WEIGHT * side * (NEAR_ROOM_M / truth.exp()).clamp(0.4, 1)


def _drift(features: Tensor, anchor: SteeringNetwork, batch: Batch) -> Tensor:
    """How far real frames' features have moved from the anchor's, which sees them in fair light.

    Left free, a backbone learns a few real flights by heart and forgets what pretraining knew.
    """
    if "real" not in batch:
        return torch.zeros((), device=features.device)
    with torch.no_grad():
        before = anchor.to(features.device).eval().features(batch["real_pixels"]).float()
    shared = before.mean((0, 1, 2))  # would make any two patches look alike
    now = features[batch["real"]].float()
    return 1 - functional.cosine_similarity(now - shared, before - shared, dim=-1).mean()


def _mirror_loss(outputs: dict[str, Tensor], originals: Tensor) -> Tensor:
    """The batch ends with the mirror images of `originals`."""
    total = torch.zeros((), device=originals.device)
    for head, values in outputs.items():
        mirrors = values[len(values) - len(originals) :].flip(1)
        difference = values[originals] - (-mirrors if head == "yaw_rate" else mirrors)
        total = total + (2.0 if head == "yaw_rate" else 0.05) * _mean(difference.square())
    return total


def _noise_loss(outputs: dict[str, Tensor], twins: Tensor) -> Tensor:
    """Stability training (Zheng et al. 2016). The batch begins with the originals of `twins`."""
    total = torch.zeros((), device=twins.device)
    for head in (head for head in outputs if head not in REGRESSED):
        clean = outputs[head][: len(twins)].detach()
        losses = functional.smooth_l1_loss(outputs[head][twins], clean, reduction="none")
        total = total + NOISE_WEIGHT * _mean(losses)
    return total


def _distillation_loss(
    outputs: dict[str, Tensor], teacher: SteeringNetwork, pixels: Tensor
) -> Tensor:
    """The teacher answers for every head and frame, the unlabelled ones too."""
    size = (teacher.recipe.height, teacher.recipe.width)
    planes = functional.interpolate(pixels.permute(0, 3, 1, 2), size, mode="bilinear")
    planes = planes.mean(1, keepdim=True) if teacher.channels == 1 else planes.expand(-1, 3, -1, -1)
    with torch.no_grad():
        targets = teacher.to(pixels.device).eval()(planes.permute(0, 2, 3, 1))
    total = torch.zeros((), device=pixels.device)
    for head in (head for head in outputs if head in teacher.heads):
        if head in REGRESSED:
            total = total + functional.smooth_l1_loss(outputs[head], targets[head], beta=0.1)
        else:
            ours, theirs = (_logits(each, head).log_softmax(1) for each in (outputs, targets))
            total = total + functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)
    return total
