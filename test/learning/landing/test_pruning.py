import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import nn

from drone_stack.learning.landing.pruning import narrow_to, thin


def test_channels_that_repeat_others_go_without_changing_the_answer_and_the_rest_load_again():
    torch.manual_seed(0)
    network, fresh = (nn.Sequential(InvertedResidual(8, 8, exp_ratio=24)).eval() for _ in range(2))
    block = network[0]
    for norm in (block.bn1, block.bn2):
        norm.bias.data.uniform_(0, 0.5)
    for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        for values in layer.parameters():
            values.data[1::2] = values.data[::2]
    block.bn2.weight.data[31], block.bn2.bias.data[31] = 0.0, 2.0  # one is constant instead
    unseen = torch.randn(2, 8, 12, 12)
    before = network(unseen)
    thin(network, 0.5, torch.randn(4, 8, 16, 16))
    assert block.conv_dw.weight.shape[0] == 96
    assert torch.allclose(network(unseen), before, atol=1e-3)
    assert not torch.allclose(before, unseen, atol=0.1)

    narrow_to(fresh, network.state_dict())
    fresh.load_state_dict(network.state_dict())
    assert torch.equal(fresh(unseen), network(unseen))
