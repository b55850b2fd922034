"""Fewer expanded channels in an encoder's inverted residual blocks, which take most of its time."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import Tensor, nn

LANES = 16  # channels that vector instructions take at a time
FEWEST = 96  # the narrow first blocks carry fine detail, such as distant people


@torch.no_grad()
def thin(encoder: nn.Module, share: float, images: Tensor) -> None:
    """Keep that share of the expanded channels, and refit them to do the others' work too.

    `images` are typical inputs. Blocks of other kinds than MobileNetV2's stay as they are.
    """
    blocks = _blocks(encoder).values()
    seen: list[Tensor] = []
    hooks = [
        block.conv_pwl.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        for block in blocks
    ]
    encoder.eval()(images)
    for block, hook, maps in zip(blocks, hooks, seen, strict=True):
        hook.remove()
        samples = maps.transpose(0, 1).flatten(1)
        count = max(math.ceil(share * len(samples) / LANES) * LANES, FEWEST)
        if count < len(samples):
            _refit(block, samples, count)


def narrow_to(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Make ready to load `weights`, which may be those of a thinned network."""
    for name, block in _blocks(network).items():
        _keep(block, list(range(len(weights[f"{name}.conv_dw.weight"]))))


def _blocks(network: nn.Module) -> dict[str, Any]:
    return {
        name: block
        for name, block in network.named_modules()
        if isinstance(block, InvertedResidual) and isinstance(block.se, nn.Identity)
    }


def _refit(block: Any, samples: Tensor, count: int) -> None:
    """`samples` (channels, n) are what the block's last convolution was given."""
    weight, norm = block.conv_pwl.weight.flatten(1).double(), block.bn3
    mean, covariance = samples.mean(1).double(), samples.cov().double()
    covariance += (1e-5 * covariance.diag().mean() + 1e-12) * torch.eye(len(samples))
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    kept = _most_telling(covariance, gain[:, None] * weight, count)
    refitted = torch.linalg.solve(covariance[kept][:, kept], covariance[kept] @ weight.T).T
    norm.running_mean += refitted @ mean[kept] - weight @ mean
    _keep(block, kept)
    block.conv_pwl.weight.copy_(refitted[..., None, None])


def _keep(block: Any, kept: list[int]) -> None:
    for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        for values in (*layer.parameters(), *layer.buffers()):
            if values.ndim:
                values.data = values.data[kept]
    block.conv_pwl.weight.data = block.conv_pwl.weight.data[:, kept]
    block.conv_pw.out_channels = block.conv_pwl.in_channels = count = len(kept)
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
