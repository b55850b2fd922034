"""A folder of photos, or one photo, as a recording."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from drone_stack.core.data import Frame
from drone_stack.core.stage import TICK_S, Message
from drone_stack.core.topics import Topic
from drone_stack.recordings.images import read_image
from drone_stack.recordings.recording import Arrivals, NamedFrame, Recording


class Photos(Recording):
    """Photos have no times of their own, so they are stamped a tick apart."""

    is_sequence = False

    def __init__(self, path: Path, files: list[Path], camera: Topic[Frame]) -> None:
        super().__init__(path, camera)
        self._files = files
        self.frame_count = len(files)

    def frames(self) -> Iterator[NamedFrame]:
        for index, file in enumerate(self._files):
            yield NamedFrame(file.name, Frame(index * TICK_S, read_image(file)))

    def _read(self, topics: Collection[Topic[Any]]) -> Arrivals:
        if topics:
            yield from ((frame.stamp, Message(self.camera, frame)) for _, frame in self.frames())
