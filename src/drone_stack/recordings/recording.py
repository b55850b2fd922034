"""What every kind of recording offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic

Arrivals = Iterator[tuple[float, Message]]  # each with its arrival time in seconds


class NamedFrame(NamedTuple):
    name: str | int  # a photo's file name, or else the frame's index
    frame: Frame


class Recording(ABC):
    """Holds no open file: each call of `frames` or `messages` streams from the start."""

    is_sequence = True  # False for photos, which have no times and may be unrelated

    def __init__(self, path: Path, camera: Topic[Frame]) -> None:
        self.path = path
        self.camera = camera  # the topic that the chosen camera comes as
        self.topics: set[Topic[Any]] = {camera}
        self.frame_count: int | None = None
        self.notices: list[str] = []  # what is amiss; some of it shows only during reading
        self._why_no_camera = "it holds no camera images"

    def require_camera(self) -> None:
        if self.camera not in self.topics:
            raise DroneStackError(f"{self.path}: {self._why_no_camera}")

    def frames(self) -> Iterator[NamedFrame]:
        messages = self.messages([self.camera])
        return (NamedFrame(index, message.datum) for index, (_, message) in enumerate(messages))

    def messages(self, topics: Iterable[Topic[Any]] | None = None) -> Arrivals:
        """In order of arrival. Only the camera is an error to ask for where it is absent."""
        wanted = self.topics if topics is None else set(topics)
        if self.camera in wanted:
            self.require_camera()
        return self._read(wanted & self.topics)

    def note(self, notice: str) -> None:
        """Keep `notice`, and say it once on standard error."""
        if notice not in self.notices:
            self.notices.append(notice)
            logging.getLogger(__name__).warning("%s: %s", self.path, notice)

    @abstractmethod
    def _read(self, topics: Collection[Topic[Any]]) -> Arrivals: ...
