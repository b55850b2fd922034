"""Fewer channels in a pretrained encoder's early blocks, where the maps are large and slow."""

from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import Tensor, nn

EARLY_BLOCKS = 6  # in MobileNetV2, those that work at an eighth of the input's size or more
LANES = 16  # channels that vector instructions take at a time


@torch.no_grad()
def thin_early_blocks(encoder: nn.Module, share: float, images: Tensor) -> None:
    """Keep that share of the expanded channels, and refit them to do the others' work too.

    `images` are typical inputs. Blocks of other kinds than MobileNetV2's stay as they are.
    """
    blocks: list[Any] = [m for m in encoder.modules() if isinstance(m, InvertedResidual)]
    blocks = [block for block in blocks[:EARLY_BLOCKS] if isinstance(block.se, nn.Identity)]
    seen: list[Tensor] = []
    hooks = [
        block.conv_pwl.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        for block in blocks
    ]
    encoder.eval()(images)
    for block, hook, maps in zip(blocks, hooks, seen, strict=True):
        hook.remove()
        samples = maps.transpose(0, 1).flatten(1)
        count = min(max(round(share * len(samples) / LANES), 1) * LANES, len(samples))
        _thin(block, samples, count)


def _thin(block: Any, samples: Tensor, count: int) -> None:
    """`samples` (channels, n) are what the block's last convolution was given."""
    weight, norm = block.conv_pwl.weight.flatten(1).double(), block.bn3
    mean, covariance = samples.mean(1).double(), samples.cov().double()
    covariance += (1e-5 * covariance.diag().mean() + 1e-12) * torch.eye(len(samples))
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    kept = _most_telling(covariance, gain[:, None] * weight, count)
    refitted = torch.linalg.solve(covariance[kept][:, kept], covariance[kept] @ weight.T).T
    norm.running_mean += refitted @ mean[kept] - weight @ mean
    block.conv_pwl.weight.data = refitted.float().contiguous()[..., None, None]
    for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        for values in (*layer.parameters(), *layer.buffers()):
            if values.ndim:
                values.data = values.data[kept]
    block.conv_pw.out_channels = block.conv_pwl.in_channels = count
    block.conv_dw.in_channels = block.conv_dw.out_channels = block.conv_dw.groups = count
    block.bn1.num_features = block.bn2.num_features = count


def _most_telling(covariance: Tensor, weight: Tensor, count: int) -> list[int]:
    """One by one, the channel that explains most of the output that is still unexplained."""
    kept: list[int] = []
    for _ in range(count):
        explained = (weight @ covariance).square().sum(0) / covariance.diag()
        explained[kept] = -1
        kept.append(best := int(explained.argmax()))
        covariance = covariance - covariance[best].outer(covariance[best]) / covariance[best, best]
    return kept
