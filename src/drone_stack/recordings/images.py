"""Photographs, singly and in folders."""

import os
from pathlib import Path

from natsort import natsorted, ns

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.messages import pixels

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".ppm", ".pgm", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path) -> Array:
    """uint8 RGB (height, width, 3), upright, whatever the file's depth and channels."""
    if path.stat().st_size == 0:
        raise DroneStackError(f"{path} is empty")
    with path.open("rb") as file:
        try:
            return pixels.as_rgb(pixels.from_file(file))
        except DroneStackError as error:
            raise DroneStackError(f"{path}: {error}") from error


def visible_files(folder: Path) -> list[Path]:
    """In natural order (2 before 10), without hidden files such as macOS's `._` twins."""
    with os.scandir(folder) as entries:  # which know their kind without asking the disk again
        names = sorted(e.name for e in entries if e.is_file() and not e.name.startswith("."))
    return natsorted(map(folder.joinpath, names), key=lambda path: path.stem, alg=ns.IGNORECASE)


def image_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]
