"""Labelled aerial photographs, in the layouts in which they are published."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.learning.landing import legends
from drone_stack.learning.landing.labels import Legend, read_legend
from drone_stack.recordings.images import image_files, read_image
from drone_stack.recordings.tables import read_table

Part = Literal["train", "validation", "test"]
HELD_OUT: dict[Part, float] = {"test": 0.18, "validation": 0.06}  # shares of each data set
LONGEST_SIDE = 1024  # pixels kept of a photograph: the networks see at most a quarter of that
TILE_ZOOM = 6  # the paper's, which turns a Potsdam tile into a drone's view
ZOOM_TEST_CROPS = 5


@dataclass(frozen=True)
class Pair:
    image: Path
    mask: Path
    legend: Legend
    group: str  # photographs of one scene, which stay on one side of a split
    window: tuple[float, float, float] = (0.0, 0.0, 1.0)  # left, top and size, as shares

    def load(self) -> tuple[Array, Array]:
        """The RGB image and its labels, at the same size."""
        image, labels = _decoded(self.image, self.mask, self.legend)
        left, top, size = self.window
        height, width = labels.shape
        rows = slice(int(top * height), int(top * height) + max(round(size * height), 1))
        columns = slice(int(left * width), int(left * width) + max(round(size * width), 1))
        image, labels = image[rows, columns].copy(), labels[rows, columns].copy()
        scale = min(1.0, LONGEST_SIDE / max(labels.shape))
        return resized(image, labels, *(max(round(n * scale), 1) for n in labels.shape[::-1]))


def resized(image: Array, labels: Array, width: int, height: int) -> tuple[Array, Array]:
    nearest = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return resize(image, width, height), nearest


@lru_cache(maxsize=1)  # a tile's crops follow each other
def _decoded(image_path: Path, mask_path: Path, legend: Legend) -> tuple[Array, Array]:
    image, labels = read_image(image_path), legend.read(mask_path)
    if image.shape[:2] != labels.shape:
        sizes = [f"{a.shape[1]} x {a.shape[0]}" for a in (labels, image)]
        raise DroneStackError(f"{mask_path} is {sizes[0]}, but its image is {sizes[1]}")
    return image, labels


def read_dataset(folder: Path) -> list[Pair]:
    """Every labelled photograph under `folder`, whose layout tells which data set it is."""
    if not folder.is_dir():
        raise DroneStackError(f"{folder} is not a folder")
    for layout in (_plain, _semantic_drone, _aeroscapes, _potsdam, _uavid, _swiss_okutama):
        if pairs := list(layout(folder)):
            return _regrouped(pairs, folder / "groups.csv")
    raise DroneStackError(
        f"{folder} holds no labelled photographs: expected images/, masks/ and classes.csv, or "
        "Semantic Drone, UAVid, Swiss and Okutama, Potsdam or AeroScapes as published"
    )


def split(pairs: Sequence[Pair]) -> dict[Part, list[Pair]]:
    """One data set in parts, by whole groups. The same set always splits in the same way."""
    sizes = Counter(pair.group for pair in pairs)
    room = {part: share * len(pairs) for part, share in HELD_OUT.items()}
    part_of: dict[str, Part] = {}
    for group in sorted(sizes, key=lambda name: hashlib.sha256(name.encode()).digest()):
        part_of[group] = next((part for part in room if sizes[group] <= room[part]), "train")
        if part_of[group] in room:
            room[part_of[group]] -= sizes[group]
    parts: tuple[Part, ...] = ("train", "validation", "test")
    return {part: [pair for pair in pairs if part_of[pair.group] == part] for part in parts}


def read_part(folder: Path, part: Part | Literal["all"]) -> list[Pair]:
    pairs = read_dataset(folder) if part == "all" else split(read_dataset(folder))[part]
    if not pairs:
        raise DroneStackError(f"{folder} has too few scene groups for a {part} part")
    return pairs


def zoom_test(pairs: Sequence[Pair]) -> list[Pair]:
    """The paper's test: five random regions of each whole image, at six times zoom."""
    random = np.random.default_rng(0)
    size = 1 / TILE_ZOOM
    return [
        replace(pair, window=(left, top, size))
        for pair in {pair.image: pair for pair in pairs}.values()
        for left, top in random.uniform(0, 1 - size, (ZOOM_TEST_CROPS, 2))
    ]


def _matched(
    images: Path,
    masks: Path,
    legend: Legend,
    group: Callable[[str], str] = str,
    key: Callable[[str], str] = str.lower,
) -> Iterator[Pair]:
    if not (images.is_dir() and masks.is_dir()):
        return
    mask_of = {key(path.stem): path for path in image_files(masks)}
    for image in image_files(images):
        if key(image.stem) not in mask_of:
            raise DroneStackError(f"{image} has no mask in {masks}")
        yield Pair(image, mask_of[key(image.stem)], legend, group(image.stem))


def _found(folder: Path, name: str) -> list[Path]:
    """Folders called `name`; downloads often unpack a few levels down."""
    return sorted(p for depth in range(5) for p in folder.glob("*/" * depth + name) if p.is_dir())


def _plain(folder: Path) -> Iterator[Pair]:
    if (folder / "masks").is_dir():
        yield from _matched(
            folder / "images", folder / "masks", read_legend(folder / "classes.csv")
        )


def _semantic_drone(folder: Path) -> Iterator[Pair]:
    for images in _found(folder, "original_images"):
        masks = images.with_name("label_images_semantic")
        yield from _matched(images, masks, legends.SEMANTIC_DRONE)


def _aeroscapes(folder: Path) -> Iterator[Pair]:
    for images in _found(folder, "JPEGImages"):
        masks = images.with_name("SegmentationClass")
        yield from _matched(images, masks, legends.AEROSCAPES, lambda stem: stem.split("_")[0])


def _uavid(folder: Path) -> Iterator[Pair]:
    for masks in _found(folder, "Labels"):
        for pair in _matched(masks.with_name("Images"), masks, legends.UAVID):
            yield replace(pair, group=masks.parent.name)


def _swiss_okutama(folder: Path) -> Iterator[Pair]:
    for masks in _found(folder, "ground_truth"):
        for part in ["", *sorted(path.name for path in masks.iterdir() if path.is_dir())]:
            images = masks.with_name("images") / part
            yield from _matched(images, masks / part, legends.SWISS_OKUTAMA, _flight)


def _flight(stem: str) -> str:
    return re.sub(r"[_-]?\d+$", "", stem) or stem


def _potsdam(folder: Path) -> Iterator[Pair]:
    steps = np.arange(TILE_ZOOM) / TILE_ZOOM
    files = {p.name: p for depth in range(4) for p in folder.glob("*/" * depth + "top_potsdam_*")}
    for name in sorted(name for name in files if name.endswith("_RGB.tif")):
        tile = name.removesuffix("_RGB.tif")
        mask = files.get(f"{tile}_label.tif") or files.get(f"{tile}_label_noBoundary.tif")
        if mask is None:
            raise DroneStackError(f"{files[name]} has no {tile}_label.tif under {folder}")
        for top in steps:
            for left in steps:
                yield Pair(files[name], mask, legends.POTSDAM, tile, (left, top, 1 / TILE_ZOOM))


def _regrouped(pairs: list[Pair], table: Path) -> list[Pair]:
    if not table.exists():
        return pairs
    groups = {row["name"]: row["group"] for row in read_table(table, ["name", "group"])}
    return [
        replace(pair, group=groups.get(pair.image.stem) or groups.get(pair.image.name, pair.group))
        for pair in pairs
    ]
