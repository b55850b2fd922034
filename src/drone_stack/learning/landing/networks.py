"""The landing networks: a timm encoder, with our thin decoder or the paper's U-Net."""

from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from drone_stack.core.errors import DroneStackError
from drone_stack.learning.landing.recipe import MOBILENET_V2, Recipe
from drone_stack.perception.landing.classes import Ground

ADDITIVE_WIDTH = 48
UNET_WIDTHS = (256, 128, 64, 32, 16)  # not in the paper; the usual ones for this encoder


def _convolution(inputs: int, outputs: int, size: int, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class AdditiveDecoder(nn.Module):
    """Sums the four deepest scales, and answers at a quarter of the input's size."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        width = ADDITIVE_WIDTH
        self.lateral = nn.ModuleList(_convolution(n, width, 1) for n in channels[:-5:-1])
        finest = nn.Sequential(_convolution(width, width, 3, width), _convolution(width, 32, 1))
        self.mix = nn.ModuleList([*(_convolution(width, width, 3) for _ in range(2)), finest])
        self.head = nn.Conv2d(32, len(Ground), 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        x = self.lateral[0](features[-1])
        for level, mix in enumerate(self.mix, 1):
            x = mix(_doubled(x) + self.lateral[level](features[-1 - level]))
        return self.head(x)


class UNetDecoder(nn.Module):
    """Transposed convolutions and skip connections; dropout falls to a quarter on the way up."""

    def __init__(self, channels: list[int], dropout: float) -> None:
        super().__init__()
        skips = [*channels[-2::-1], 0, 0]
        inputs = [channels[-1], *UNET_WIDTHS]
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(inputs[level], width, 2, stride=2)
            for level, width in enumerate(UNET_WIDTHS)
        )
        self.mix = nn.ModuleList(
            nn.Sequential(
                _convolution(width + skips[level], width, 3),
                nn.Dropout2d(dropout * max(4 - level, 1) / 4),
                _convolution(width, width, 3),
            )
            for level, width in enumerate(UNET_WIDTHS)
        )
        self.head = nn.Conv2d(UNET_WIDTHS[-1], len(Ground), 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        x, skips = features[-1], features[-2::-1]
        for level, (up, mix) in enumerate(zip(self.up, self.mix, strict=True)):
            x = mix(torch.cat([up(x), *skips[level : level + 1]], dim=1))
        return self.head(x)


class Segmenter(nn.Module):
    """Pixels (n, height, width, 3 or 1), 0 to 255, to logits (n, classes, rows, columns)."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        if not timm.is_model(recipe.backbone):
            raise DroneStackError(f"timm has no backbone '{recipe.backbone}'")
        encoder: Any = timm.create_model(recipe.backbone, recipe.pretrained, features_only=True)
        if encoder.feature_info.reduction()[-4:] != [4, 8, 16, 32]:
            raise DroneStackError(f"{recipe.backbone} gives no features at strides 4 to 32")
        channels = encoder.feature_info.channels()
        if recipe.backbone == MOBILENET_V2 and recipe.decoder == "additive":
            # Its last two blocks are 44% of its weights, and specific to ImageNet.
            encoder.blocks[5], encoder.blocks[6] = (
                encoder.blocks[5][:2],
                nn.Identity(),
            )
            channels[-1] = encoder.blocks[5][-1].conv_pwl.out_channels
        self.encoder: nn.Module = encoder
        unet = recipe.decoder == "unet"
        self.decoder = UNetDecoder(channels, recipe.dropout) if unet else AdditiveDecoder(channels)
        config = encoder.pretrained_cfg
        # Whole rows: LiteRT spends a third of the network's time on broadcasting three values.
        mean, std = (255 * torch.tensor(config[key] * recipe.width) for key in ("mean", "std"))
        self.mean = nn.Buffer(mean, persistent=False)
        self.scale = nn.Buffer(1 / std, persistent=False)
        self._frozen = _leading_layers(self.encoder, recipe.tuned_layers // 3)
        for layer in self._frozen:
            layer.requires_grad_(False)

    def freeze_statistics(self) -> None:
        """Batch norm keeps what it knows, so that training computes just what flight will."""
        self._frozen += [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"logits": self.decoder(self.encoder(self.normalised(pixels)))}

    def normalised(self, pixels: Tensor) -> Tensor:
        if pixels.shape[3] == 1:
            pixels = torch.cat([pixels] * 3, dim=3)
        rows = (pixels.flatten(2) - self.mean) * self.scale
        return rows.reshape(pixels.shape).permute(0, 3, 1, 2)

    def logits(self, pixels: Tensor) -> Tensor:
        """At half the input's size or more, so that the loss sees edges and small people."""
        logits: Tensor = self(pixels)["logits"]
        return _doubled(logits) if 2 * logits.shape[2] < pixels.shape[1] else logits


def _leading_layers(encoder: nn.Module, tuned_convolutions: int) -> list[nn.Module]:
    """The layers with weights that come before the last few convolutions."""
    layers = [layer for layer in encoder.modules() if list(layer.parameters(recurse=False))]
    starts = [at for at, layer in enumerate(layers) if isinstance(layer, nn.Conv2d)]
    return layers[: [*starts, len(layers)][max(len(starts) - tuned_convolutions, 0)]]
