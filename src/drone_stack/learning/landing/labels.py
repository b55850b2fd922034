"""Masks of any data set as labels in our classes.

A label is a bit set of the classes that a pixel may be: one bit for an exact label, several for a
coarse one such as "ground", and none for a pixel to ignore.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.geometry import Array
from drone_stack.perception.landing.classes import NAMES, Ground
from drone_stack.recordings.tables import number, read_table

IGNORE = 0
MAX_MASK_PIXELS = 64_000_000
COLOUR_TOLERANCE = 24  # RGB distance within which a colour is a class's own
UNKNOWN_SHARE = 0.001  # of a mask: more solid area than this is no blended edge

_WORDS = {
    "paved": "paved_area paved_ground paving pavement road impervious_surface impervious_surfaces",
    "soil": "dirt gravel sand",
    "grass": "lawn",
    "vegetation": "tree bald_tree bush",
    "building": "buildings roof wall window door",
    "water": "pool",
    "vehicle": "car static_car moving_car bicycle bike boat wheeled_vehicles",
    "person": "people human humans dog animal",
    "obstacle": "rocks fence fence_pole drone sky train_tracks outdoor_structures",
    "building+obstacle": "construction",
    "paved+soil+grass": "ground",
    "soil+grass": "non_paved_ground land_unpaved",
    "soil+grass+vegetation": "low_vegetation plants",
    "paved+obstacle": "ar_marker",
    "soil+water+obstacle": "clutter",
    "ignore": "background unlabeled unlabelled unlabeled_black ignore_boundary conflicting void",
}
MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}


def bits(*grounds: Ground) -> int:
    return sum(1 << ground for ground in set(grounds))


def label_of(text: str) -> int:
    """The label for a class's name, or for several joined by "+"."""
    label = IGNORE
    for part in text.split("+"):
        word = re.sub(r"[\s-]+", "_", part.strip().lower())
        if word in NAMES:
            label |= 1 << NAMES.index(word)
        elif word in MEANINGS:
            label |= label_of(MEANINGS[word])
        elif word != "ignore":
            raise DroneStackError(unknown_name("class", word, [*NAMES, "ignore"]))
    return label


@dataclass(frozen=True)
class Legend:
    """What mask values mean. Masks may hold its indices, or its colours if any."""

    labels: tuple[int, ...]
    indices: tuple[int, ...]
    colours: tuple[tuple[int, ...], ...] = ()

    def read(self, path: Path) -> Array:
        """Labels, uint16 (height, width), with blended edges snapped to a class."""
        try:
            with Image.open(path) as image:
                if image.width * image.height > MAX_MASK_PIXELS:
                    raise DroneStackError(f"{path} has over {MAX_MASK_PIXELS:,} pixels")
                indexed = not self.colours and image.mode in ("P", "I", "I;16")
                values = np.atleast_3d(np.asarray(image if indexed else image.convert("RGB")))
        except (UnidentifiedImageError, Image.DecompressionBombError, OSError) as error:
            raise DroneStackError(f"{path} is not a readable mask") from error
        grey = (values == values[..., :1]).all()
        if not grey and not self.colours:
            raise DroneStackError(f"{path} is in colour, but its classes are given as indices")
        if not self.colours or (grey and 0 < values.max() <= max(self.indices)):
            return self._snap(_unblended(values[..., 0].astype(np.uint16)), path, coloured=False)
        packed = values.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        return self._snap(packed, path, coloured=True)

    def _snap(self, values: Array, path: Path, coloured: bool) -> Array:
        from scipy.spatial import KDTree  # slow to import

        found = np.flatnonzero(np.bincount(values.ravel()))
        points = (found[:, None] >> [16, 8, 0]) & 255 if coloured else found[:, None]
        known = np.array(self.colours) if coloured else np.array(self.indices)[:, None]
        distances, nearest = KDTree(known).query(points)
        unknown = np.zeros(found[-1] + 1, np.uint8)
        unknown[found] = distances > (COLOUR_TOLERANCE if coloured else 0)
        solid = cv2.erode(unknown[values], np.ones((5, 5), np.uint8)) > 0
        if solid.mean() > UNKNOWN_SHARE:
            worst = points[np.searchsorted(found, np.bincount(values[solid]).argmax())]
            name = f"{'colour' if coloured else 'index'} {', '.join(map(str, worst))}"
            raise DroneStackError(f"{path} has a large area of {name}, which is no known class")
        table = np.zeros(found[-1] + 1, np.uint16)
        table[found] = np.array(self.labels)[nearest]
        return np.asarray(table[values])


def _unblended(indices: Array) -> Array:
    """Resizing with interpolation leaves thin lines of in-between indices, such as false people."""
    square = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(indices, square), cv2.dilate(indices, square)
    padded = np.pad(indices, 1, mode="edge")
    corner = padded[:-1, :-1]
    block = (corner == padded[1:, :-1]) & (corner == padded[:-1, 1:]) & (corner == padded[1:, 1:])
    solid = block[:-1, :-1] | block[1:, :-1] | block[:-1, 1:] | block[1:, 1:]
    return np.where(solid, indices, np.where(indices - low <= high - indices, low, high))


def legend_of(classes: Mapping[str, tuple[int, ...] | None]) -> Legend:
    """A legend from names in index order, each with its colour if it has one."""
    colours = tuple(colour for colour in classes.values() if colour)
    return Legend(tuple(map(label_of, classes)), tuple(range(len(classes))), colours)


def read_legend(path: Path) -> Legend:
    """`name` with `index` or `r,g,b`; a `class` column says what a name of your own means."""
    rows = read_table(path, ["name"])
    if not all(row["name"] for row in rows):
        raise DroneStackError(f"{path} has a row without a name")
    if "index" not in rows[0] and not {"r", "g", "b"} <= rows[0].keys():
        raise DroneStackError(f"{path} needs an index column, or r, g and b columns")
    names = [row.get("class") or row["name"] for row in rows]
    lowered = {name.strip().lower() for name in names}
    if not lowered & {"grass", "lawn"}:  # then its vegetation includes lawns and fields
        names = ["plants" if name.strip().lower() == "vegetation" else name for name in names]
    try:
        labels = tuple(map(label_of, names))
    except DroneStackError as error:
        raise DroneStackError(f"{path}: {error} (a `class` column can map it)") from error

    def whole(row: dict[str, str], column: str) -> int:
        value = number(row[column], f"{path}: {column} of {row['name']}")
        if value < 0 or not value.is_integer():
            raise DroneStackError(f"{path}: {column} of {row['name']} must be a whole number")
        return int(value)

    indices = tuple(whole(row, "index") for row in rows if "index" in row)
    colours = tuple(tuple(whole(row, c) for c in "rgb") for row in rows if set("rgb") <= set(row))
    if not all(part <= 255 for colour in colours for part in colour):
        raise DroneStackError(f"{path}: r, g and b run from 0 to 255")
    for values in (indices, colours):
        if len(set(values)) < len(values):
            raise DroneStackError(f"{path} gives two classes the same index or colour")
    return Legend(labels, indices or tuple(range(len(rows))), colours)
