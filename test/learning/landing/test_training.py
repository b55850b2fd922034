import itertools
import json

import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from drone_stack.cli.main import main
from drone_stack.learning.landing.datasets import read_dataset
from drone_stack.learning.landing.labels import IGNORE, bits
from drone_stack.learning.landing.networks import Segmenter
from drone_stack.learning.landing.recipe import RECIPES, Outputs
from drone_stack.learning.landing.training import label_loss, train, training_views
from drone_stack.perception.landing.classes import SURFACES, Ground

SMALL = {"width": 64, "height": 64, "pretrained": False}


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Grey paving beside green grass."""
    folder, rng = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    (folder / "classes.csv").write_text("name,index\nroad,0\ngrass,1\n")
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for number in range(20):
        mask = np.zeros((64, 64), np.uint8)
        mask[:, rng.integers(16, 48) :] = 1
        mask = np.rot90(mask, number)
        image = np.array([[130, 130, 130], [20, 160, 20]])[mask] + rng.integers(0, 20, (64, 64, 1))
        cv2.imwrite(str(folder / f"images/{number}.png"), image.astype(np.uint8))
        cv2.imwrite(str(folder / f"masks/{number}.png"), mask)
    return folder


def test_the_loss_is_cross_entropy_for_exact_labels_and_skips_ignored_pixels():
    torch.manual_seed(0)
    logits, classes = torch.randn(2, len(Ground), 4, 4), torch.randint(len(Ground), (2, 4, 4))
    labels = 1 << classes
    labels[0, :2], classes[0, :2] = IGNORE, -100
    weights = torch.ones(len(Ground))
    weights[Ground.PERSON] = 4
    expected = functional.cross_entropy(logits, classes, weights)
    assert label_loss(logits, labels, 4).item() == pytest.approx(expected.item(), rel=1e-5)


def test_a_coarse_label_accepts_any_of_its_classes():
    labels = torch.full((1, 1, 1), bits(*SURFACES))
    losses = [label_loss(20 * row.reshape(1, -1, 1, 1), labels) for row in torch.eye(len(Ground))]
    assert [loss < 0.01 for loss in losses] == [ground in SURFACES for ground in Ground]


@pytest.mark.parametrize("augmentation", ["strong", "paper", "none"])
def test_samples_resume_exactly_and_labels_follow_their_pixels(stripes, augmentation):
    recipe = RECIPES["default"].model_copy(update=SMALL | {"augmentation": augmentation})
    pairs = read_dataset(stripes)
    views = list(itertools.islice(training_views(pairs, pairs, recipe), 60))
    assert np.array_equal(next(training_views(pairs, pairs, recipe, first=59))[0], views[59][0])
    images, labels = (np.array(part, int) for part in zip(*views, strict=True))
    green = images[..., 1] - images[..., 0] > 25
    assert green[labels == bits(Ground.GRASS)].mean() > 0.9
    assert green[labels == bits(Ground.PAVED)].mean() < 0.1


def test_the_papers_recipe_tunes_only_the_last_thirty_layers(stripes, tmp_path):
    recipe = RECIPES["paper"].model_copy(update=SMALL | {"samples": 4, "batch": 2})
    network, pairs = Segmenter(recipe), read_dataset(stripes)
    before = {name: value.clone() for name, value in network.encoder.state_dict().items()}
    (row,) = train(network, pairs, [], pairs[:2], recipe, tmp_path)
    after = network.encoder.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert sum("conv" in name for name in changed) == 10 and changed[0].startswith("blocks.5.0")
    assert row["loss"] > row["cross_entropy"] and row["score"] == -row["validation_loss"]
    assert network(torch.zeros(1, 64, 64, 3))["logits"].shape == (1, len(Ground), 64, 64)


def test_a_teacher_pulls_the_answer_towards_its_own(stripes, tmp_path):
    changes = {"samples": 32, "batch": 2, "learning_rate": 0.1, "settling_samples": 0}
    recipe = RECIPES["default"].model_copy(update=SMALL | changes | {"augmentation": "none"})
    network, teacher = Segmenter(recipe), Segmenter(recipe).eval()
    teacher.decoder.head.bias.data[Ground.WATER] = 20.0  # which no label holds
    train(network, read_dataset(stripes), [], [], recipe, tmp_path, teacher=teacher)
    answer = network.train()(255 * torch.rand(2, 64, 64, 3))["logits"].argmax(1)
    assert (answer == Ground.WATER).float().mean() > 0.9


def test_the_command_learns_exports_and_scores_both_files(stripes, tmp_path, capsys):
    out = tmp_path / "stripes.tflite"
    options = "--no-pretrained --tuned-layers 999 --width 64 --height 64 --augmentation none"
    options += " --grey --channel-share 0.5"
    arguments = ["train", "landing", str(stripes), "--out", str(out), *options.split()]
    with pytest.raises(SystemExit) as ended:
        main([*arguments, "--samples", "400", "--learning-rate", "0.01", "--json"])
    assert ended.value.code == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["model"] for row in rows] == ["stripes.tflite", "stripes.int8.tflite"]
    assert all(row["iou_paved"] > 0.85 for row in rows)
    assert set(tmp_path.iterdir()) == set(Outputs.beside(out))
    with pytest.raises(SystemExit):
        main(arguments)
    assert "already exists" in capsys.readouterr().err

    photo, drawn = str(tmp_path / "grey.png"), tmp_path / "drawn"
    cv2.imwrite(photo, cv2.imread(str(stripes / "images/0.png"), cv2.IMREAD_GRAYSCALE))
    with pytest.raises(SystemExit):
        main(["landing-zone", photo, "--model", str(out), "--out", str(drawn)])
    paved = cv2.imread(str(drawn / "masks/grey.png"))[..., 1] == 64
    assert (paved == (cv2.imread(str(stripes / "masks/0.png"))[..., 0] == 0)).mean() > 0.9
