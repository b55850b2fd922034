"""Surfaces of many kinds, so that a model must learn shape and cannot lean on one look."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.simulation.textures import fractal_noise

SIZE = 128


def _noise(rng: np.random.Generator) -> Array:
    return fractal_noise(rng, SIZE, rng.uniform(0.4, 1.8))


def _courses(rng: np.random.Generator) -> Array:
    """Bricks, tiles, boards or panels."""
    rows, columns = rng.choice([1, 2, 4, 8, 16], 2)
    y, x = np.indices((SIZE, SIZE))
    row = y * rows // SIZE
    x = (x + row % 2 * rng.integers(2) * SIZE // (2 * columns)) % SIZE
    shades = rng.normal(0, rng.uniform(0.1, 1), (rows, columns))[row, x * columns // SIZE]
    joint = rng.integers(1, 3)
    joints = (y % (SIZE // rows) < joint) | (x % (SIZE // columns) < joint)
    return np.where(joints, rng.choice([-2.0, 2.0]), shades)


def _grain(rng: np.random.Generator) -> Array:
    """Wood, bark or cloth: noise that is drawn out along one axis."""
    streaks = cv2.resize(_noise(rng)[: rng.integers(3, 24)], (SIZE, SIZE))
    return np.asarray((streaks - streaks.mean()) / streaks.std())


def _blots(rng: np.random.Generator) -> Array:
    """Stones, leaves or a print."""
    canvas = np.zeros((SIZE, SIZE), np.float32)
    radius = rng.uniform(2, 14)
    for _ in range(int(rng.uniform(0.1, 1) * 6000 / radius**2) + 3):
        axes = (radius * rng.uniform(0.5, 1.6, 2)).astype(int).tolist()
        centre, angle = rng.integers(SIZE, size=2).tolist(), rng.uniform(0, 180)
        cv2.ellipse(canvas, centre, axes, angle, 0, 360, (rng.normal(),), cv2.FILLED)
    return canvas


def surface(rng: np.random.Generator, plain_share: float = 0.25) -> Array:
    """RGB uint8 (SIZE, SIZE, 3), from nearly flat paint to a bold pattern."""
    kinds = (_noise, _courses, _courses, _grain, _blots)
    pattern = kinds[rng.integers(len(kinds))](rng) + rng.uniform(0, 0.7) * _noise(rng)
    plain = rng.random() < plain_share
    contrast = rng.uniform(0.0, 0.03) if plain else rng.uniform(0.04, 0.35)
    colour = rng.uniform(0.45 if plain else 0.2, 0.9) * rng.uniform(0.8, 1.1, 3)
    shaded = colour * (1 + contrast * np.rot90(pattern, int(rng.integers(2)))[..., None])
    return np.ascontiguousarray(np.clip(255 * shaded, 0, 255), np.uint8)


def framed(rng: np.random.Generator, boxes: int) -> Array:
    """A door, poster, window or shelf front: a border round some rectangles."""
    canvas = surface(rng, 0.6)
    for _ in range(boxes):
        corner = rng.integers(0, SIZE - 10, 2)
        far = corner + rng.integers(4, SIZE // 2, 2)
        cv2.rectangle(canvas, corner.tolist(), far.tolist(), rng.integers(0, 255, 3).tolist(), -1)
    border = [int(rng.integers(255))] * 3
    return cv2.rectangle(canvas, (0, 0), (SIZE - 1, SIZE - 1), border, int(rng.integers(2, 12)))
