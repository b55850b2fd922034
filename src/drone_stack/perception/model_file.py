"""A network for flight: a LiteRT file with its card appended as a zip, as LiteRT's metadata is."""

import json
import platform
import zipfile
from pathlib import Path
from typing import Any, Literal

import cv2
from ai_edge_litert.interpreter import Interpreter

from drone_stack.core.camera import resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.core.quiet import native_chatter_muted
from drone_stack.core.settings import MAX_YAML_BYTES, Section, validated

FORMAT_VERSION = 1
CARD_NAME = "card.json"
INT8_SUFFIX = ".int8.tflite"
_VNNI = (23, 28)  # OpenCV's numbers for x86's 8-bit dot products: AVX-512 VNNI and AVX-VNNI


class Card(Section):
    """All that is needed to use a network. It takes pixels 0 to 255 and normalises them itself."""

    version: int = FORMAT_VERSION
    task: Literal["locator", "steering", "landing", "obstacles"]
    width: int
    height: int
    colour: Literal["rgb", "grey"]
    outputs: tuple[str, ...]
    origin: str  # recipe, data and terms, for people
    classes: tuple[str, ...] = ()
    parameters: dict[str, Any] = {}  # noqa: RUF012 - thresholds and the like, by task


def prepare(image: Array, card: Card) -> Array:
    """An RGB frame as a network's input, uint8 (height, width, channels): in training too."""
    image = resize(image, card.width, card.height)
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None] if card.colour == "grey" else image


def int8_is_faster() -> bool:
    """On Arm, and on an x86 that has 8-bit dot products. Elsewhere it only costs accuracy."""
    return platform.machine() in ("aarch64", "arm64") or any(map(cv2.checkHardwareSupport, _VNNI))


def for_this_processor(path: Path) -> Path:
    """NAME.tflite, or NAME.int8.tflite beside it. Not for a file that the user has named."""
    int8 = path.with_suffix(INT8_SUFFIX)
    return int8 if int8_is_faster() and int8.is_file() else path


def attach_card(path: Path, card: Card) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(CARD_NAME), card.model_dump_json(indent=1))


def read_card(path: Path) -> Card:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(CARD_NAME) as file:
            values = json.loads(file.read(MAX_YAML_BYTES))
        version = int(values["version"])
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise DroneStackError(f"{path} is not a drone-stack model, or is cut short") from error
    if version > FORMAT_VERSION:
        raise DroneStackError(f"{path} has model format {version}: upgrade drone_stack to use it")
    return validated(Card, values, path)


class Model:
    def __init__(self, path: Path, task: str, threads: int = 1) -> None:
        self.card = read_card(path)
        if self.card.task != task:
            raise DroneStackError(f"{path} is a {self.card.task} model, not a {task} model")
        try:
            with native_chatter_muted():
                self._interpreter = Interpreter(model_path=str(path), num_threads=threads)
                self._interpreter.allocate_tensors()
            signature = self._interpreter.get_signature_runner()
            (self._input,) = (entry["index"] for entry in signature.get_input_details().values())
            outputs = signature.get_output_details()
            self._outputs = {name: outputs[name]["index"] for name in self.card.outputs}
        except (ValueError, RuntimeError, KeyError) as error:
            raise DroneStackError(f"{path} holds a damaged network") from error

    def __call__(self, image: Array) -> dict[str, Array]:
        """Each output, without its batch axis, for one RGB frame of any size."""
        return self.infer(prepare(image, self.card))

    def infer(self, pixels: Array) -> dict[str, Array]:
        """The same, for a frame as `prepare` returns it."""
        self._interpreter.tensor(self._input)()[0] = pixels
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(at)[0] for name, at in self._outputs.items()}
