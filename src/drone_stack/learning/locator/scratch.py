"""The paper's networks, trained from scratch to answer with a pose and a speed."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from drone_stack.learning.locator.heads import SPEED_BINS, BinnedBranch
from drone_stack.learning.locator.losses import RegressionLoss
from drone_stack.learning.locator.pose_labels import TURN_UNIT_RAD, Bins, PoseLabels

NEAR_PLACES = 4.0
SPEED_UNIT = 3.0  # m/s


def mobilenet(width: float, paper_changes: bool) -> tuple[nn.Sequential, int]:
    """MobileNetV1 and its number of features.

    W-MobileNet's changes: each separable convolution is one layer with nothing between its halves,
    three of the five 512-channel blocks remain, and the activation is Swish.
    """
    activation = nn.SiLU if paper_changes else nn.ReLU
    middle = [(512, 1)] * (3 if paper_changes else 5)
    plan = [
        (64, 1),
        (128, 2),
        (128, 1),
        (256, 2),
        (256, 1),
        (512, 2),
        *middle,
        (1024, 2),
        (1024, 1),
    ]
    before = max(round(32 * width), 8)
    blocks = [
        nn.Sequential(
            nn.Conv2d(3, before, 3, 2, 1, bias=False), nn.BatchNorm2d(before), activation()
        )
    ]
    for channels, stride in plan:
        after = round(channels * width)
        depthwise = nn.Conv2d(before, before, 3, stride, 1, groups=before, bias=False)
        between = [] if paper_changes else [nn.BatchNorm2d(before), activation()]
        pointwise = [nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after), activation()]
        blocks.append(nn.Sequential(depthwise, *between, *pointwise))
        before = after
    net = nn.Sequential()
    net.add_module("early", nn.Sequential(*blocks[:-1]))
    net.add_module("last", nn.Sequential(blocks[-1], nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    return net, before


def _centred(pixels: Tensor) -> Tensor:
    """Less each channel's mean, as in the paper, and at one contrast, which undoes most fog."""
    channels = pixels.permute(0, 3, 1, 2)
    channels = channels - channels.mean(dim=(2, 3), keepdim=True)
    return channels * torch.rsqrt(channels.square().mean(dim=(1, 2, 3), keepdim=True) + 25)


class BranchedMobileNet(nn.Module):
    """Labels and answers are (n, 5): a pose, as `bins` divide it, and the speed."""

    def __init__(self, width: float, paper_changes: bool, bins: Sequence[Bins]) -> None:
        super().__init__()
        self.backbone, features = mobilenet(width, paper_changes)
        self._branches = [BinnedBranch(features, *each) for each in (*bins, SPEED_BINS)]
        self.branches = nn.ModuleList(self._branches)
        for branch in self._branches:  # ADWL runs away if its first errors are large
            nn.init.zeros_(branch.last.weight)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(_centred(pixels))
        return torch.cat([branch(features) for branch in self._branches], dim=1), features

    def loss(self, pixels: Tensor, labels: Tensor, regressions: list[RegressionLoss]) -> Tensor:
        features = self.backbone(_centred(pixels))
        terms = zip(self._branches, labels.T, regressions, strict=True)
        return torch.stack(
            [branch.loss(features, label, loss) for branch, label, loss in terms]
        ).sum()


class Mtrl(nn.Module):
    """Two towers that share nothing: one regresses position, the other heading and speed."""

    def __init__(self, size: int, labels: PoseLabels) -> None:
        super().__init__()
        self.position, self.orientation = self._tower(size), self._tower(size)
        self.middle: Tensor
        self.units: Tensor
        self.register_buffer("middle", torch.tensor(labels.middle).float(), persistent=False)
        self.register_buffer("units", torch.tensor(labels.units).float(), persistent=False)

    @staticmethod
    def _tower(size: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for before, after in ((3, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
        layers += [nn.MaxPool2d(2), nn.Flatten()]
        for before, after in ((64 * (math.ceil(size / 8) // 2) ** 2, 500), (500, 100), (100, 20)):
            layers += [nn.Linear(before, after), nn.LeakyReLU()]
        tower = nn.Sequential(*layers)
        tower.add_module("last", nn.Linear(20, 3))
        return tower

    def _raw(self, pixels: Tensor) -> Tensor:
        images = _centred(pixels)
        return torch.cat([self.position(images), self.orientation(images)], dim=1).float()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        raw = self._raw(pixels)
        yaw = torch.atan2(raw[:, 3:4], raw[:, 4:5] + 1 / TURN_UNIT_RAD)
        position = raw[:, :3] * self.units + self.middle
        return torch.cat([position, yaw, raw[:, 5:] * SPEED_UNIT], dim=1), raw

    def loss(self, pixels: Tensor, labels: Tensor, regressions: list[RegressionLoss]) -> Tensor:
        position, yaw = (labels[:, :3] - self.middle) / self.units, labels[:, 3:4]
        turn = torch.cat([yaw.sin(), yaw.cos() - 1], dim=1) / TURN_UNIT_RAD
        scaled = torch.cat([position, turn, labels[:, 4:] / SPEED_UNIT], dim=1)
        return regressions[0](self._raw(pixels), scaled)


class AsLocator(nn.Module):
    """Gives a pose network the outputs that every locator has."""

    def __init__(self, net: nn.Module, labels: PoseLabels) -> None:
        super().__init__()
        self.net, self._labels = net, labels

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        answers, features = self.net(pixels)
        offsets, turns = self._labels.seen_from_keyframes(answers.cpu())
        reach_m = NEAR_PLACES * self._labels.route.scale_m
        scores = 1 / (1 + offsets.square().sum(dim=2) / reach_m**2)
        best = (scores >= scores.amax(dim=1, keepdim=True)).float()[..., None]
        return {
            "scores": scores,
            "yaws": turns,
            "offset": (offsets * best).sum(dim=1) / best.sum(dim=1),
            "speed": answers[:, 4:],
            "view": nn.functional.normalize(features, dim=1),
        }
