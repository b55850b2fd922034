import torch
from timm.models._efficientnet_blocks import InvertedResidual

from drone_stack.learning.landing.pruning import thin_early_blocks


def test_channels_that_repeat_others_go_without_changing_the_answer():
    torch.manual_seed(0)
    block = InvertedResidual(8, 8, exp_ratio=4).eval()
    for norm in (block.bn1, block.bn2):
        norm.bias.data.uniform_(0, 0.5)
    for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        for values in layer.parameters():
            values.data[1::2] = values.data[::2]
    block.bn2.weight.data[31], block.bn2.bias.data[31] = 0.0, 2.0  # one is constant instead
    unseen = torch.randn(2, 8, 12, 12)
    before = block(unseen)
    thin_early_blocks(block, 0.5, torch.randn(4, 8, 16, 16))
    assert block.conv_dw.weight.shape[0] == 16
    assert torch.allclose(block(unseen), before, atol=1e-3)
    assert not torch.allclose(before, unseen, atol=0.1)
