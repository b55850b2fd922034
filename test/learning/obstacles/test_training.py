import numpy as np

from drone_stack.learning.obstacles.training import _batches
from drone_stack.perception.obstacles.change import SMALL


def test_labels_stay_on_what_changed_through_augmentation():
    rng = np.random.default_rng(0)
    pairs = np.full((8, 2 * SMALL.height, SMALL.width, 3), 255, np.uint8)
    labels = np.zeros((8, SMALL.height, SMALL.width), np.uint8)
    for pair, label, left in zip(pairs, labels, rng.integers(5, 30, 8), strict=True):
        pair[: SMALL.height, left : left + 12], label[:, left : left + 12] = 20, 1
    batch = next(_batches(pairs, labels, np.zeros(8, bool), 0))
    live, taught = batch["pixels"].mean(3).chunk(2, dim=1)
    new = batch["labels"] == 1
    assert (live[~new] > 150).float().mean() > 0.99
    assert (live[new] < 150).float().mean() > 0.75
    assert taught.min() > 150
