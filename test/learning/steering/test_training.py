import math
from itertools import islice

import numpy as np
import pytest
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from drone_stack.cli.main import main
from drone_stack.core.errors import DroneStackError
from drone_stack.learning.steering.batches import Batches
from drone_stack.learning.steering.checkpoint import Checkpoint
from drone_stack.learning.steering.datasets import read_samples
from drone_stack.learning.steering.losses import Objective, balancing_weights
from drone_stack.learning.steering.network import SteeringNetwork
from drone_stack.learning.steering.recipes import RECIPES, Recipe
from drone_stack.learning.steering.training import Job, train
from drone_stack.perception.model_file import prepare
from drone_stack.perception.steering.judgement import HEADS, steering_class
from drone_stack.perception.steering.model import SteeringModel
from drone_stack.perception.steering.saliency import heat_map
from drone_stack.recordings.images import read_image

SMALL = Recipe(pretrained=False, detail=True, blocks=1, width=64, height=48, batch=12, epochs=25)


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_acquisition):
    root = tmp_path_factory.mktemp("set")
    for flight in range(4):
        write_acquisition(root / f"acquisition{flight}", seed=flight)
    return root


@pytest.fixture(scope="module")
def samples(data):
    return read_samples(data, data)


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "small.tflite"
    train(Job([data], SMALL), out)
    return out


def test_the_exported_model_has_learnt_the_data_sets_left(trained, samples):
    model = SteeringModel(trained)
    assert "log_room" not in model.card.outputs  # nothing labelled it
    for sample in samples:
        judgement = model(read_image(sample.path))
        assert judgement.steering == steering_class(sample.yaw_rate)
        assert judgement.yaw_rate == pytest.approx(sample.yaw_rate, abs=0.25)
        assert (judgement.collision > 0.5) == sample.collision
    assert {path.suffix for path in trained.parent.iterdir()} == {".tflite", ".safetensors"}


def test_the_exported_model_answers_as_its_checkpoint_does(trained, samples):
    flown, checkpoint = SteeringModel(trained), Checkpoint(trained.with_suffix(".safetensors"))
    for image in (read_image(sample.path) for sample in samples[:6]):
        assert flown(image).yaw_rate == pytest.approx(checkpoint(image).yaw_rate, abs=0.02)
    blank = np.full((48, 64, 3), 110, np.uint8)
    assert flown(blank).collision == checkpoint(blank).collision == 1


class Scores(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, planes):
        outputs = self.network(planes.permute(0, 2, 3, 1))
        return torch.cat([outputs["steering"], outputs["collision"]], dim=1)


def test_the_flown_saliency_is_the_grad_cam_librarys(trained, samples):
    flown, checkpoint = SteeringModel(trained), Checkpoint(trained.with_suffix(".safetensors"))
    layers = [checkpoint.network.located]
    library = GradCAM(Scores(checkpoint.network), layers, lambda grid: grid.permute(0, 3, 1, 2))
    compared = set()
    for sample in samples[:6]:
        image = read_image(sample.path)
        planes = torch.tensor(prepare(image, flown.card)).float().permute(2, 0, 1)[None]
        for index, head in enumerate(HEADS):
            theirs = library(planes, [ClassifierOutputTarget(index)])[0]
            ours = heat_map(flown(image).saliency[head], 64, 48)
            if theirs.any():
                assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.98
                compared.add(head)
    assert compared == set(HEADS)


def test_a_teacher_teaches_what_the_frames_do_not_label(trained, samples):
    teacher = Checkpoint(trained.with_suffix(".safetensors"))
    unlabelled = [sample._replace(yaw_rate=math.nan, collision=math.nan) for sample in samples]
    recipe = teacher.network.recipe.model_copy(update={"width": 48, "height": 32})
    card = teacher.card.model_copy(update={"width": 48, "height": 32})
    torch.manual_seed(0)
    student, batches = SteeringNetwork(recipe), Batches([unlabelled], recipe, card, 0)
    weights = {"steering": torch.ones(3), "collision": torch.ones(2)}
    objective = Objective(recipe, 0.2, weights, teacher.network)
    optimiser = torch.optim.AdamW(student.parameters(), 1e-3)
    for _ in range(40):
        optimiser.zero_grad()
        objective(student, batches.plain(unlabelled[:12]))["loss"].backward()
        optimiser.step()
    answers = student(batches.plain(unlabelled[12:18])["pixels"])["steering"].argmax(1)
    assert answers.tolist() == [0, 1, 2, 0, 1, 2]


def test_mirroring_a_frame_mirrors_its_labels_and_a_resumed_run_sees_the_same(trained, samples):
    left = [s._replace(room=tuple(range(1, 17))) for s in samples if s.yaw_rate > 0]
    batches = Batches([left], SMALL, SteeringModel(trained).card, 0)
    first, second = islice(batches(0), 2)
    assert torch.equal(second["pixels"], next(batches(1))["pixels"])
    door = first["pixels"][:, 6:26, :, 0].mean(1)
    door_on_the_left = door[:, 4:16].mean(1) > door[:, 48:60].mean(1)
    assert 0 < door_on_the_left.sum() < len(door)
    assert torch.equal(first["yaw_rate"] > 0, door_on_the_left)
    assert torch.equal(first["log_room"][:, 0] == 0, door_on_the_left)


def test_each_loss_weighs_a_rare_class_as_it_says():
    labels = torch.tensor([0.0, 0, 0, 1])
    batch = {"yaw_rate": torch.full((4,), math.nan), "collision": labels}
    outputs = {"collision": torch.full((4, 1), math.log(0.25))}  # a probability of 0.2
    weights = {"collision": balancing_weights(labels.long(), 2)}
    free, blocked = -math.log(0.8), -math.log(0.2)
    expected = {
        "plain": (3 * free + blocked) / 4,
        "balanced": (free + blocked) / 2,
        "focal": (0.2**2 * free + 0.8**2 * blocked) / 2,
    }
    for loss, value in expected.items():
        terms = Objective(Recipe(loss=loss), 0.2, weights).supervised(outputs, batch)
        assert terms["collision"].item() == pytest.approx(value, rel=1e-5)


def test_a_noisy_twin_takes_its_risk_from_its_original(trained, samples):
    batch = next(Batches([samples], SMALL, SteeringModel(trained).card, 0)(0))
    twins = batch["noisy"]
    assert len(twins) == 2
    assert batch["collision"][twins].isnan().all()
    assert torch.equal(batch["yaw_rate"][twins], batch["yaw_rate"][:2])
    logits = torch.zeros(len(batch["pixels"]), 1).index_fill(0, twins, 2.0).requires_grad_()
    objective = Objective(SMALL, 0.2, {"collision": torch.ones(2)})
    objective(lambda _: {"collision": logits, "features": None}, batch)["noise"].backward()
    assert torch.equal(torch.nonzero(logits.grad[:, 0])[:, 0], twins)
    assert (logits.grad[twins] > 0).all()


def test_the_detail_branch_has_no_say_in_collisions(trained, samples):
    checkpoint, image = Checkpoint(trained.with_suffix(".safetensors")), read_image(samples[0].path)
    before = checkpoint(image)
    torch.nn.init.normal_(checkpoint.network.detail.context.weight)
    after = checkpoint(image)
    assert after.collision == before.collision
    assert after.yaw_rate != before.yaw_rate


def test_too_much_room_costs_three_times_as_much_as_too_little():
    unknown = torch.full((1,), math.nan)
    batch = {"yaw_rate": unknown, "collision": unknown, "log_room": torch.zeros(1, 16)}
    more, less = (
        Objective(Recipe(), 0.2, {}).supervised({"log_room": torch.full((1, 16), error)}, batch)
        for error in (0.3, -0.3)
    )
    assert more["log_room"] / less["log_room"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "outputs", "weights", "flops"),
    [
        ("paper", ("steering", "collision"), 85.8e6, 33.7e9),
        ("paper-regression", ("yaw_rate", "collision"), 85.8e6, 33.7e9),
        ("pulp-dronet-v3", ("yaw_rate", "collision"), 320_928, 82e6),
    ],
)
def test_presets_are_the_published_networks(name, outputs, weights, flops):
    recipe = RECIPES[name].model_copy(update={"pretrained": False})
    heads = tuple(head for head in recipe.heads if head in outputs)
    with torch.device("meta"):
        network = SteeringNetwork(recipe.model_copy(update={"heads": heads}))
        cost = network.cost()
    assert network.outputs == outputs
    assert cost == pytest.approx({"weights": weights, "flops": flops}, rel=0.05)


def test_one_flight_cannot_validate_itself(data, tmp_path):
    with pytest.raises(DroneStackError, match="no flight is left"):
        train(Job([data / "acquisition0"], SMALL), tmp_path / "model.tflite")


def test_only_our_checkpoints_load(tmp_path):
    torch.save({"weights": torch.ones(1)}, tmp_path / "pickle.safetensors")
    with pytest.raises(DroneStackError, match="not a checkpoint"):
        Checkpoint(tmp_path / "pickle.safetensors")


def test_training_refuses_to_replace_a_model(trained, data, capsys):
    with pytest.raises(SystemExit):
        main(["train", "steering", str(data), "--out", str(trained)])
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "backbone"),
    [
        ("paper", SMALL.backbone),
        ("paper-regression", SMALL.backbone),
        ("default", "resnet18"),
        ("pulp-dronet-v3", "pulp-dronet-v3"),
    ],
)
def test_every_recipe_lowers_its_loss(trained, samples, name, backbone):
    small = {"backbone": backbone, "pretrained": False, "blocks": 1, "width": 64, "height": 48}
    recipe = RECIPES[name].model_copy(update=small | {"detail": False})
    card = SteeringModel(trained).card.model_copy(update={"colour": recipe.colour})
    batch = Batches([samples], recipe, card, 0).plain(samples[:4])
    objective = Objective(recipe, 0.2, {"steering": torch.ones(3), "collision": torch.ones(2)})
    network, losses = SteeringNetwork(recipe).train(), []
    optimiser = torch.optim.AdamW(network.parameter_groups(recipe))
    for _ in range(3):
        optimiser.zero_grad()
        losses.append(objective(network, batch)["loss"])
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
