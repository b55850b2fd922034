"""Training views of labelled photographs: ours, and the paper's three pathways."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from drone_stack.core.geometry import Array
from drone_stack.learning.landing import repaint
from drone_stack.learning.landing.datasets import resized
from drone_stack.learning.landing.labels import bits
from drone_stack.perception.landing.classes import Ground

View = tuple[Array, Array]  # an RGB image and its labels
Draw = Callable[[], View]  # a random training photograph
Size = tuple[int, int]  # width, height

ZOOM = (0.55, 2.4)  # 1 shows as much ground as the whole photograph
PASTED = {Ground.VEHICLE: 0.2, Ground.PERSON: 0.35}  # with their odds


def plain(draw: Draw, size: Size, random: Generator) -> View:
    return resized(*draw(), *size)


def paper(draw: Draw, size: Size, random: Generator) -> View:
    """Unchanged, geometric or photometric, with equal odds."""
    image, labels = plain(draw, size, random)
    pathway = random.integers(3)
    if pathway == 1:
        return _warped((image, labels), size, random, zoom=random.uniform(0.9, 1.1))
    if pathway == 2:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.1, 1.2))
        image = cv2.addWeighted(image, random.uniform(0.8, 1.2), image, 0, random.uniform(-30, 30))
    return image, labels


def strong(draw: Draw, size: Size, random: Generator) -> View:
    """Any height, heading, light and camera; other paving; people where there were none."""
    if (kind := random.random()) < 0.03:  # in their own colours: faded, they are mottled paving
        return _not_ground((repaint.noise if kind < 0.004 else repaint.sky)(size, random))
    if kind < 0.15:
        image, labels = _flipped(draw, size, random)
        return _photographed(image, random), labels
    image, labels = _scene(draw, size, random)
    if random.random() < 0.35:
        other = _scene(draw, size, random)
        _paste((image, labels), other, repaint.half_plane(size, random))
    for ground, odds in PASTED.items():
        if random.random() < odds:
            source = _holding(draw, ground)
            patch, marks = _warped(source, size, random, _zoom(random), bits(ground))
            patch = cv2.transform(patch, np.eye(3)[random.permutation(3)])  # any paint or clothes
            _paste((image, labels), (patch, marks), marks == bits(ground))
    if random.random() < 0.3:
        image = repaint.shadowed(image, random)
    view = (_photographed(image, random), labels)
    if random.random() < 0.03:
        _paste(view, _not_ground(repaint.sky(size, random)), repaint.half_plane(size, random))
    return view


def light(draw: Draw, size: Size, random: Generator) -> View:
    """For simulated views, which vary already, and whose snow leaves only faint colours."""
    if random.random() < 0.1:
        return strong(draw, size, random)
    image, labels = _flipped(draw, size, random)
    return cv2.convertScaleAbs(image, alpha=random.uniform(0.9, 1.08)), labels


def _not_ground(image: Array) -> View:
    return image, np.full(image.shape[:2], bits(Ground.OBSTACLE), np.uint16)


def _flipped(draw: Draw, size: Size, random: Generator) -> View:
    rows, columns = random.choice([-1, 1], 2)
    image, labels = (array[::rows, ::columns].copy() for array in plain(draw, size, random))
    return image, labels


def _holding(draw: Draw, ground: Ground) -> View:
    """Of a few photographs, the one with most of a rare class."""
    views = [draw() for _ in range(1 if ground == Ground.PERSON else 6)]
    return max(views, key=lambda view: np.count_nonzero(view[1][::8, ::8] == bits(ground)))


def _scene(draw: Draw, size: Size, random: Generator) -> View:
    image, labels = _warped(draw(), size, random, _zoom(random))
    if random.random() < 0.5:
        image = repaint.repaved(image, labels == bits(Ground.PAVED), random)
    if random.random() < 0.3:
        image = repaint.tinted(image, labels == bits(Ground.BUILDING), random)
    return image, labels


def _zoom(random: Generator) -> float:
    return math.exp(random.triangular(math.log(ZOOM[0]), 0.0, math.log(ZOOM[1])))


def _paste(onto: View, other: View, where: Array) -> None:
    for target, source in zip(onto, other, strict=True):
        cv2.copyTo(source, where.view(np.uint8), target)


def _warped(view: View, size: Size, random: Generator, zoom: float, towards: int = 0) -> View:
    """Turned, mirrored, stretched and tilted; near a pixel labelled `towards`, if there is one."""
    image, labels = view
    step = math.sqrt(labels.size / (size[0] * size[1])) / zoom  # source pixels per output pixel
    while step > 1.6 and min(labels.shape) > 1:  # against aliasing
        image, labels = resized(image, labels, labels.shape[1] // 2, labels.shape[0] // 2)
        step /= 2
    extent = np.array(labels.shape[::-1])
    centre = extent * (0.5 + random.uniform(-1, 1, 2) * max(0.5 - 0.4 / zoom, 0.15))
    if towards and len(found := np.argwhere(labels[::4, ::4] == towards)):
        centre = 4 * random.choice(found)[::-1] + random.uniform(-0.4, 0.4, 2) * size * step
    angle, stretch = random.uniform(0, math.tau), math.exp(random.uniform(-0.2, 0.2))
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    source = np.eye(3)
    source[:2, :2] = np.diag([stretch * random.choice([-1, 1]), 1 / stretch]) @ turn * step
    source[:2, 2] = centre
    tilt = np.array([[1, 0, 0], [0, 1, 0], [*random.uniform(-0.3, 0.3, 2) / size, 1]])
    matrix = source @ tilt @ np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, 1]])

    def warp(array: Array, method: int) -> Array:
        flags = method | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(array, matrix, size, None, flags, cv2.BORDER_REFLECT)

    return warp(image, cv2.INTER_LINEAR), warp(labels, cv2.INTER_NEAREST)


def _photographed(image: Array, random: Generator) -> Array:
    """Another camera on another day: colour, exposure, haze, focus and noise."""
    saturation = math.exp(random.uniform(-0.7, 0.45))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3 + random.normal(0, 0.025, (3, 3))
    image = cv2.transform(image, mixing)
    levels = (np.arange(256) / 255) ** math.exp(random.uniform(-0.45, 0.4))
    haze = random.uniform(0, 0.45) * (random.random() < 0.4)
    levels = levels * random.uniform(0.6, 1.25) * (1 - haze) + haze * random.uniform(0.4, 0.9)
    image = cv2.LUT(image, np.clip(255 * levels, 0, 255).astype(np.uint8))
    if random.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.2))
    if random.random() < 0.2:
        noise = random.standard_normal(image.shape, np.float32) * random.uniform(1, 9)
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    return image


AUGMENTATIONS = {"strong": strong, "light": light, "paper": paper, "none": plain}
