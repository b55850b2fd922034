"""Readers for PULP-DroNet v3, the DroNet layouts, `free/` and `blocked/` folders, and bags."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from drone_stack.core.errors import DroneStackError
from drone_stack.learning.steering.bags import read_bag
from drone_stack.learning.steering.samples import Labels, Sample
from drone_stack.perception.steering.clearance import ROOM_COLUMNS, STRIPS
from drone_stack.recordings.images import image_files
from drone_stack.recordings.tables import number, read_table

V3_FILES = ("labels_partitioned.csv", "labeled_images.csv")
V3_ROOT = re.compile(r".*Dataset_PULP_Dronet_v3[^/]*/", re.IGNORECASE)
FOLDER_LABELS = {"free": 0.0, "blocked": 1.0}
BAG_SUFFIXES = (".bag", ".mcap", ".db3")
PHOTOS_PER_FLIGHT = 50  # neighbours in a flat folder are alike, so they are split in runs


def read_samples(root: Path, scratch: Path, labels: Labels = "ours") -> list[Sample]:
    """Every labelled frame at any depth under `root`. Frames of bags are put under `scratch`."""
    root.stat()
    samples = read_bag(root, root.name, scratch) if root.is_file() else []
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        folder = Path(parent)
        # The three published roots hold the same flights, which must get the same name.
        flight = V3_ROOT.sub("", folder.relative_to(root).as_posix())
        found = list(_read_folder(folder, flight, files, scratch, labels))
        if found:
            folders.clear()
        samples += found
    samples = [s for s in samples if not (math.isnan(s.yaw_rate) and math.isnan(s.collision))]
    if not samples:
        raise DroneStackError(
            f"{root} holds no labelled frames: expected {', '.join(V3_FILES)}, labels.txt, "
            "labels.csv, free/ and blocked/ folders, or a piloted bag"
        )
    return samples


def _read_folder(
    folder: Path, flight: str, files: list[str], scratch: Path, labels: Labels
) -> Iterator[Sample]:
    named = {name.lower(): folder / name for name in files}
    v3_files = [named[name] for name in V3_FILES if name in named]
    if v3_files:
        yield from _read_v3(v3_files[-1 if labels == "paper" else 0], flight)
    elif "labels.txt" in named:
        yield from _read_collisions(named["labels.txt"], flight)
    elif "labels.csv" in named:
        yield from _read_steering_angles(named["labels.csv"], flight)
    elif folder.name.lower() in FOLDER_LABELS:
        yield from _read_sorted_photos(folder, flight)
    elif "metadata.yaml" in named:
        yield from read_bag(folder, flight, scratch)
    else:
        for bag in sorted(path for path in named.values() if path.suffix in BAG_SUFFIXES):
            yield from read_bag(bag, f"{flight}/{bag.name}", scratch)


def _number(text: str, what: str, source: object) -> float:
    """NaN for an empty cell, which is a frame without that label."""
    return number(text, f"{source}, {what}") if text.strip() else math.nan


def _flag(text: str, source: object) -> float:
    value = _number(text, "the collision label", source)
    if value not in (0, 1) and not math.isnan(value):
        raise DroneStackError(f"{source}: the collision label is '{text[:40]}', not 0 or 1")
    return value


def _images_beside(table: Path) -> list[Path]:
    nested = table.with_name("images")
    return image_files(nested if nested.is_dir() else table.parent)


def _image_named(name: str, images: Mapping[str, Path], table: Path) -> Path:
    """Published tables differ from the files in their suffix and in a `frame_` prefix."""
    stem = name.strip().rsplit(".", 1)[0]
    image = images.get(stem) or images.get(f"frame_{stem}")
    if image is None:
        raise DroneStackError(f"{table} names the image '{name[:80]}', which is missing")
    return image


def _read_v3(table: Path, flight: str) -> Iterator[Sample]:
    images = {path.stem: path for path in _images_beside(table)}
    for row in read_table(table, ("filename", "label_yaw_rate", "label_collision")):
        source = f"{table}, {row['filename']}"
        room = None
        if row.get(ROOM_COLUMNS[0]):
            room = tuple(_number(row.get(name, ""), name, source) for name in ROOM_COLUMNS)
            if not all(metres > 0 for metres in room):
                raise DroneStackError(f"{source}: all {STRIPS} room columns must be above 0")
        yield Sample(
            _image_named(row["filename"], images, table),
            flight,
            math.radians(_number(row["label_yaw_rate"], "label_yaw_rate", source)),
            _flag(row["label_collision"], source),
            room,
            row.get("partition", "").strip().lower(),
        )


def _read_collisions(table: Path, flight: str) -> Iterator[Sample]:
    images = _images_beside(table)
    lines = table.read_text("utf-8-sig", errors="replace").splitlines()
    flags = [_flag(line, f"{table}, line {n}") for n, line in enumerate(lines, 1) if line.strip()]
    if len(flags) != len(images):
        raise DroneStackError(f"{table} has {len(flags)} labels for {len(images)} images")
    for image, flag in zip(images, flags, strict=True):
        yield Sample(image, flight, collision=flag)


def _read_steering_angles(table: Path, flight: str) -> Iterator[Sample]:
    """A car's steering angle (radians, positive left) stands in for a yaw rate, as in DroNet."""
    images = {path.stem: path for path in _images_beside(table)}
    for row in read_table(table, ("image_name", "steering_angle")):
        angle = _number(row["steering_angle"], "steering_angle", f"{table}, {row['image_name']}")
        yield Sample(_image_named(row["image_name"], images, table), flight, yaw_rate=angle)


def _read_sorted_photos(folder: Path, name: str) -> Iterator[Sample]:
    """`free/kitchen` and `blocked/kitchen` are one flight, as are `kitchen/{free,blocked}`."""
    label = FOLDER_LABELS[folder.name.lower()]
    owner = name.rpartition("/")[0]
    for parent in sorted(Path(parent) for parent, _, _ in os.walk(folder)):
        flight = owner if parent == folder else f"{owner}/{parent.relative_to(folder).as_posix()}"
        for index, image in enumerate(image_files(parent)):
            yield Sample(image, flight or f"run {index // PHOTOS_PER_FLIGHT}", collision=label)
