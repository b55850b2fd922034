"""The ROUTE folder. Nothing in it is code, and nothing in it is unpickled."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.settings import MAX_YAML_BYTES, Section, setting, validated
from drone_stack.perception.locator.route import KEYFRAME_ROW, MAX_KEYFRAMES, Route
from drone_stack.perception.model_file import read_card

FORMAT_VERSION = 1
MANIFEST = "route.json"
KEYFRAMES = "keyframes.zip"
NETWORK = "locator.tflite"
WEIGHTS = "weights.safetensors"
TABLE = "table.npy"
MAX_UNPACKED_BYTES = 1 << 30


class Manifest(Section):
    version: int
    camera: Camera
    keyframes: int = setting(..., "", "How many", ge=2, le=MAX_KEYFRAMES)
    spacing_m: float | None = setting(..., "m", "Between places; none without odometry", gt=0)


def save_route(route: Route, folder: Path) -> None:
    """What was seen. The network is exported beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / KEYFRAMES, "w") as archive:
        with archive.open(zipfile.ZipInfo(TABLE), "w") as file:
            np.save(file, route.keyframes, allow_pickle=False)
        for index, jpeg in enumerate(route.jpegs):
            archive.writestr(zipfile.ZipInfo(f"{index}.jpg"), jpeg)
    manifest = {
        "version": FORMAT_VERSION,
        "camera": asdict(route.camera),
        "keyframes": len(route.keyframes),
        "spacing_m": route.spacing_m,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def is_route(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def open_route(folder: Path) -> Route:
    manifest = _read_manifest(folder)
    try:
        with zipfile.ZipFile(folder / KEYFRAMES) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("larger than any route")
            with archive.open(TABLE) as file:
                table = np.load(file, allow_pickle=False)
            jpegs = [archive.read(f"{index}.jpg") for index in range(manifest.keyframes)]
        if table.dtype != KEYFRAME_ROW or table.shape != (manifest.keyframes,):
            raise ValueError(f"its table does not match {MANIFEST}")
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise DroneStackError(f"{folder / KEYFRAMES} is damaged or cut short: {error}") from error
    return Route(manifest.camera, table, jpegs, manifest.spacing_m)


def open_flyable_route(folder: Path) -> Route:
    route = open_route(folder)
    if route.spacing_m is None:
        raise DroneStackError(
            f"{folder} cannot be flown: it was taught without odometry, so it holds no distances "
            "and serves only locate; teach it from a recording that has odometry"
        )
    read_card(folder / NETWORK)
    return route


def _read_manifest(folder: Path) -> Manifest:
    if not is_route(folder):
        cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        raise DroneStackError(f"{folder} is not a route: {cause}")
    path = folder / MANIFEST
    try:
        with path.open("rb") as file:
            values = json.loads(file.read(MAX_YAML_BYTES))
        version = int(values["version"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DroneStackError(f"{path} is empty, cut short or not a route's manifest") from error
    if version > FORMAT_VERSION:
        raise DroneStackError(f"{folder} has route format {version}: upgrade drone_stack to use it")
    return validated(Manifest, values, path)
