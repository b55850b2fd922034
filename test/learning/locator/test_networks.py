import numpy as np
import pytest
import torch

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.data import Fix
from drone_stack.core.geometry import rotation, wrap_angle
from drone_stack.learning.locator.heads import BinnedBranch
from drone_stack.learning.locator.keyframes import Keyframe, encoded, route_of
from drone_stack.learning.locator.losses import Adwl, mbe, msle
from drone_stack.learning.locator.pose_labels import RouteLabels, WorldLabels
from drone_stack.learning.locator.scratch import AsLocator, BranchedMobileNet, mobilenet
from drone_stack.learning.locator.synthesis import Synthesiser
from drone_stack.learning.trainer import Schedule, fit


@pytest.mark.parametrize(
    ("actual", "predicted", "adwl", "bias"),
    [
        (20, 30, 90.25, -10),
        (2e4, 3e4, 99_990_000, -1e4),
        (30, 20, 90.25, 10),
        (3e4, 2e4, 99_990_000, 1e4),
    ],
)
def test_losses_give_the_papers_table_2(actual, predicted, adwl, bias):
    pair = torch.tensor([[predicted], [actual]], dtype=torch.float64)
    assert Adwl(0.5)(*pair).item() == pytest.approx(adwl, rel=1e-8)
    assert mbe(*pair).item() == bias
    # The table takes logarithms to base 10.
    assert msle(*pair, shift=0).item() / np.log(10) ** 2 == pytest.approx(
        0.0286 if actual < 99 else 0.0310, abs=1e-4
    )


def test_adwl_is_least_at_its_previous_loss_not_at_zero():
    loss = Adwl(0.5)
    assert loss(torch.zeros(1), torch.zeros(1)) == 0.25
    assert loss(torch.full((1,), 0.25), torch.zeros(1)) == 0


def winding_route():
    yaws = 2.5 + np.sin(np.arange(60) / 10)
    steps = 1.5 * np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws])
    places = zip(np.cumsum(steps, axis=0), yaws, strict=True)
    keyframes = [Keyframe(index, b"", *place) for index, place in enumerate(places)]
    return route_of(keyframes, Camera.from_fov(64, 48, 1.5), 1.5)


@pytest.mark.parametrize("kind", [WorldLabels, RouteLabels])
def test_a_network_that_answers_with_the_label_gives_back_the_pose(kind):
    route, rng = winding_route(), np.random.default_rng(0)
    labels, places = kind(route, 3.0), range(3, 57)
    poses = [route.pose_of(Fix(0, k, rng.normal(0, 1, 3), rng.normal(0, 0.3))) for k in places]
    answers = [[*labels.of(pose, k), 0] for pose, k in zip(poses, places, strict=True)]
    outputs = AsLocator(lambda given: (given, given), labels)(torch.tensor(answers).float())
    errors = []
    for row, pose in enumerate(poses):
        best = int(outputs["scores"][row].argmax())
        offset, yaw = outputs["offset"][row].numpy(), float(outputs["yaws"][row, best])
        believed = route.pose_of(Fix(0, best, offset, yaw))
        errors.append([*(believed.position - pose.position), wrap_angle(believed.yaw - pose.yaw)])
    # Outside a bend, midway between two keyframes, a distance along the route fits either.
    sizes = np.abs(errors).max(axis=1)
    assert np.quantile(sizes, 0.8 if kind is RouteLabels else 1) < 0.01 and sizes.max() < 0.3


def test_w_mobilenet_is_mobilenet_less_two_blocks():
    def weights(net):
        return sum(
            module.weight.numel() for module in net.modules() if isinstance(module, torch.nn.Conv2d)
        )

    original, modified = (weights(mobilenet(1.0, changed)[0]) for changed in (False, True))
    assert original == 3_185_088  # MobileNetV1 without its classifier
    assert original - modified == 2 * (9 * 512 + 512 * 512)
    bins = WorldLabels(winding_route(), 45.0).bins
    answers, features = BranchedMobileNet(1.0, True, bins).eval()(torch.zeros(1, 224, 224, 3))
    assert (answers.shape, features.shape) == ((1, 5), (1, 1024))


def test_a_branch_learns_bin_and_remainder_and_training_resumes(tmp_path):
    values, codes, starts = torch.tensor([1.0, 7.7, 20.2]), 3 * torch.eye(3), []

    def batches(step):
        starts.append(step)
        for _ in range(step, 150 if step == 0 else 300):
            yield {}
        raise KeyboardInterrupt

    def train():
        branch = BinnedBranch(3, 0.0, 3.0, 8)

        def losses(model, batch):
            return {"loss": branch.loss(codes, values, torch.nn.functional.mse_loss)}

        schedule = Schedule(300, 0.05, mixed_precision=False)
        return branch, fit(branch, batches, losses, schedule, tmp_path)

    with pytest.raises(KeyboardInterrupt):
        train()
    branch, history = train()
    assert starts == [0, 150] and len(history) == 10
    assert branch(codes)[:, 0].tolist() == pytest.approx(values.tolist(), abs=0.05)


def test_a_side_view_shows_a_spot_where_geometry_puts_it():
    camera, depth = Camera.from_fov(256, 192, 1.5), 8.0
    image = np.zeros((192, 256, 3), np.uint8)
    image[58:63, 168:173] = 255
    pixels = np.mgrid[8:256:24, 8:192:16].reshape(2, -1).T
    landmarks = np.column_stack([pixels, np.full((len(pixels), 2), (1 / depth, 0.01))])
    route = route_of([Keyframe(0, encoded(image), landmarks=landmarks)], camera, 1.5)
    offset, turn = np.array([1.0, 0.8, -0.4]), rotation(yaw=-0.1)
    view = Synthesiser(route, 0, camera).view(offset, turn)[0]
    spot = LEVEL_FROM_OPTICAL @ camera.rays(np.array([[170.0, 60.0]]))[0] * depth
    expected = camera.project((spot - offset)[None] @ turn @ LEVEL_FROM_OPTICAL)[0]
    assert np.argwhere(view[..., 0] > 128).mean(axis=0)[::-1] == pytest.approx(expected, abs=0.7)
