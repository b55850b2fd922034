"""What the training photographs lack, painted in: other paving, markings, shadows and skies."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from drone_stack.core.geometry import Array


def clouds(size: tuple[int, int], random: Generator, cells: int, roughness: float = 0.55) -> Array:
    """Fractal noise (height, width) with unit variance, whose coarsest octave has `cells`."""
    field: Array = random.standard_normal((cells, cells), np.float32)
    weight = 1.0
    while 2 * len(field) <= size[1]:
        weight *= roughness
        field = cv2.resize(field, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        field = field + weight * random.standard_normal(field.shape, np.float32)
    field = cv2.resize(field, size)
    return np.asarray((field - field.mean()) / field.std())


def half_plane(size: tuple[int, int], random: Generator) -> Array:
    angle, (x, y) = random.uniform(0, math.tau), random.uniform(0.25, 0.75, 2) * size
    across = (np.arange(size[0]) - x) * math.cos(angle)
    return np.asarray(across > (np.arange(size[1])[:, None] - y) * math.sin(angle))


def repaved(image: Array, paved: Array, random: Generator) -> Array:
    """Other paving, or a patchwork of several: a change of colour need not be a kerb."""
    size = (image.shape[1], image.shape[0])
    mean = np.array(cv2.mean(image, paved.view(np.uint8))[:3])
    result = image.copy()
    for patch in range(random.choice([1, 1, 2, 3]) * paved.any()):
        where = paved & half_plane(size, random) if patch else paved
        cv2.copyTo(_paving(image, mean, random), where.view(np.uint8), result)
    return result


def _paving(image: Array, mean: Array, random: Generator) -> Array:
    """From asphalt to brick and concrete: smoother, in slabs, stained, or with painted lines."""
    size = (image.shape[1], image.shape[0])
    warmth = random.normal(0.04, 0.1)
    colour = random.uniform(55, 215) * (1 + np.array([warmth, -0.3 * warmth, -0.6 * warmth]))
    colour += random.normal(0, 6, 3)
    grain = random.uniform(0.15, 1.1)
    paving = cv2.transform(image, np.column_stack([grain * np.eye(3), colour - grain * mean]))
    if random.random() < 0.3:
        paving = cv2.multiply(paving, _slabs(size, random), scale=1 / 128)
    if random.random() < 0.65:
        stains = clouds(size, random, int(random.integers(3, 48)), 0.8) > random.uniform(0.3, 1.5)
        shift = random.normal(0, 12) + random.normal(0, 12) * np.array([1, 0, -1])
        shift += random.normal(0, 7, 3)
        cv2.add(paving, (*shift, 0), paving, stains.view(np.uint8))
    for _ in range(random.integers(1, 6) * (random.random() < 0.4)):
        paint = (235, 235, 235) if random.random() < 0.65 else (225, 195, 80)
        start, end = (random.uniform(-0.2, 1.2, (2, 2)) * size).astype(int).tolist()
        shade = np.multiply(paint, random.uniform(0.8, 1.08)).tolist()
        cv2.line(paving, start, end, shade, int(random.integers(1, 4)), cv2.LINE_AA)
    return paving


def _slabs(size: tuple[int, int], random: Generator) -> Array:
    """Shading, round 128, for rows of slabs or planks and their joints."""
    length, count = 12, 16
    shades = random.normal(128, random.uniform(1, 9), (count, count, 1))
    odd = random.random((count, count, 1)) < random.uniform(0, 0.4)
    shades = shades + odd * random.normal(0, 12, 3)
    tile = shades.repeat(length, 0).repeat(length, 1)
    tile[::length] = tile[:, ::length] = random.uniform(90, 135)
    staggered = tile.reshape(count, length, -1, 3)[::2]
    staggered[:] = np.roll(staggered, random.choice([0, length // 2]), axis=2)
    pixels = math.exp(random.uniform(0.8, 3.2)) * np.array([random.choice([1, 1.5, 2, 8]), 1])
    matrix = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 180), 1)
    matrix[:, :2] *= pixels / length
    return cv2.warpAffine(tile.astype(np.uint8), matrix, size, borderMode=cv2.BORDER_WRAP)


def tinted(image: Array, where: Array, random: Generator) -> Array:
    """Roofs in other shades, grey above all, so that colour does not tell them from paving."""
    saturation = random.uniform(0, 1)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * random.uniform(0.7, 1.4)
    return cv2.copyTo(cv2.transform(image, mixing), where.view(np.uint8), image.copy())


def shadowed(image: Array, random: Generator) -> Array:
    """Shadows of leaves, or the straight ones of walls and poles."""
    size = (image.shape[1], image.shape[0])
    if random.random() < 0.5:
        shade = clouds(size, random, int(random.integers(2, 6))) > random.uniform(0, 1)
    else:
        shade = half_plane(size, random) & half_plane(size, random)
        for start, end in (random.uniform(-0.2, 1.2, (random.integers(5), 2, 2)) * size).astype(
            int
        ):
            cv2.line(shade.view(np.uint8), start, end, 1, int(random.integers(2, 10)))
    light = random.uniform(0.3, 0.7) * np.array([1, 1.05, random.uniform(1.05, 1.45)])  # sky blue
    return cv2.copyTo(cv2.transform(image, np.diag(light)), shade.view(np.uint8), image.copy())


def noise(size: tuple[int, int], random: Generator) -> Array:
    """A broken sensor's."""
    coarse = random.integers(1, 5)
    shape = (size[1] // coarse, size[0] // coarse, random.choice([1, 3]))
    return cv2.resize(random.integers(0, 256, shape, np.uint8) * np.ones(3, np.uint8), size)


def sky(size: tuple[int, int], random: Generator) -> Array:
    """From clear to overcast."""
    zenith = np.array([random.uniform(40, 150), random.uniform(120, 175), random.uniform(185, 255)])
    top, bottom = random.uniform(0, 0.9, 2)
    haze = np.linspace(top, bottom, size[1], dtype=np.float32)[:, None, None]
    clear = zenith * (1 - haze) + np.array([205, 215, 228]) * haze
    cover = clouds(size, random, int(random.integers(2, 7)), random.uniform(0.45, 0.7))
    cover = 0.5 + 0.5 * np.tanh(cover * random.uniform(0.4, 2) + random.uniform(-3, 2))[..., None]
    cloud = random.uniform(165, 250) + random.uniform(4, 25) * clouds(size, random, 3)[..., None]
    light = (clear * (1 - cover) + cloud * (0.96, 0.99, 1.04) * cover) * random.uniform(0.65, 1.05)
    return np.asarray(np.clip(light, 0, 255).astype(np.uint8))
