import pytest
import torch

from drone_stack.learning import paper_networks


@pytest.mark.parametrize(
    ("stage", "side", "precision", "millions"),
    [
        ("locator", 224, (), (2, 4)),
        ("steering", 224, (), (85, 87)),
        ("landing_zone", 256, ("int8",), (3, 7)),
    ],
)
def test_each_is_the_papers_size_and_gives_what_its_card_says(
    stage, side, precision, millions, tmp_path, monkeypatch
):
    exported = []
    monkeypatch.setattr(paper_networks, "export", lambda *given: exported.append(given))
    paper_networks.build(stage, tmp_path / "net.tflite")
    ((network, card, _, *how),) = exported
    assert (card.width, card.height, tuple(how[:1])) == (side, side, precision)
    assert millions[0] < sum(each.numel() for each in network.parameters()) / 1e6 < millions[1]
    with torch.no_grad():
        outputs = network.eval()(torch.rand(1, side, side, 3) * 255)
    assert tuple(outputs) == card.outputs
    assert all(output.std() > 0 for output in outputs.values() if output.numel() > 1)
