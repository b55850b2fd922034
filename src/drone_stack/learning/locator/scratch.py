"""The paper's networks, trained from scratch to answer in the route's own frame."""

import math

import torch
from torch import Tensor, nn

from drone_stack.learning.locator.heads import SPEED_BINS, BinnedBranch
from drone_stack.learning.locator.losses import RegressionLoss
from drone_stack.perception.locator.route import Route

# The paper's bins: 45 m on each axis from -720 m, and 45° of heading.
POSITION_BINS, YAW_BINS = (-720.0, 45.0, 32), (-math.pi, math.pi / 4, 8)
MTRL_UNIT_M = 100.0
NEAR_PLACES = 4.0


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
    return (pixels / 64 - 2).permute(0, 3, 1, 2)


class BranchedMobileNet(nn.Module):
    """Labels and answers are (n, 5): x, y, z, yaw and speed."""

    def __init__(self, width: float, paper_changes: bool) -> None:
        super().__init__()
        self.backbone, features = mobilenet(width, paper_changes)
        bins = [POSITION_BINS] * 3 + [YAW_BINS, SPEED_BINS]
        self._branches = [BinnedBranch(features, *each) for each in bins]
        self.branches = nn.ModuleList(self._branches)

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

    def __init__(self, size: int) -> None:
        super().__init__()
        self.position, self.orientation = self._tower(size), self._tower(size)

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
        yaw = torch.atan2(raw[:, 3:4], raw[:, 4:5])
        return torch.cat([raw[:, :3] * MTRL_UNIT_M, yaw, raw[:, 5:]], dim=1), raw

    def loss(self, pixels: Tensor, labels: Tensor, regressions: list[RegressionLoss]) -> Tensor:
        yaw = labels[:, 3:4]
        scaled = torch.cat(
            [labels[:, :3] / MTRL_UNIT_M, yaw.sin(), yaw.cos(), labels[:, 4:]], dim=1
        )
        return regressions[0](self._raw(pixels), scaled)


class AsLocator(nn.Module):
    """Gives a pose network the outputs that every locator has."""

    def __init__(self, net: nn.Module, route: Route) -> None:
        super().__init__()
        self.net, self.reach_m = net, NEAR_PLACES * route.scale_m
        self.positions = torch.tensor(route.keyframes["position"].copy()).float()
        self.yaws = torch.tensor(route.keyframes["yaw"].copy()).float()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        answer, features = self.net(pixels)
        steps = answer[:, :3] - self.positions
        scores = 1 / (1 + steps.square().sum(dim=1)[None] / self.reach_m**2)
        best = scores.argmax(dim=1)
        (x, y, z), yaw = steps.index_select(0, best).T, self.yaws.index_select(0, best)
        turns = answer[:, 3:4] - self.yaws
        return {
            "scores": scores,
            "yaws": turns - math.tau * torch.round(turns / math.tau),
            "offset": torch.stack(
                [x * yaw.cos() + y * yaw.sin(), y * yaw.cos() - x * yaw.sin(), z], dim=1
            ),
            "speed": answer[:, 4:],
            "view": nn.functional.normalize(features, dim=1),
        }
