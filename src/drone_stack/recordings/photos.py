"""A folder of photos, or one photo, as a recording."""

from pathlib import Path

from drone_stack.core.data import Frame
from drone_stack.core.stage import TICK_S, Message
from drone_stack.core.topics import Topic
from drone_stack.recordings.images import read_image
from drone_stack.recordings.recording import Arrivals, Recording, Wanted


class Photos(Recording):
    """Photos have no times of their own, so they are stamped a tick apart."""

    is_sequence = False

    def __init__(self, path: Path, files: list[Path], camera: Topic[Frame]) -> None:
        super().__init__(path, camera)
        self._files = files
        self.frame_count = len(files)

    def frame_name(self, index: int) -> str:
        return self._files[index].name

    def _read(self, wanted: Wanted) -> Arrivals:
        for index, file in enumerate(self._files):
            if wanted.takes(self.camera, stamp := index * TICK_S):
                yield stamp, Message(self.camera, Frame(stamp, read_image(file)))
