"""An MCAP writer whose memory does not grow with the recording."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.records import ChunkIndex
from mcap.writer import Writer


class _IndexOnDisk:
    def __init__(self, folder: Path) -> None:
        self.file = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115 - `finish` closes it

    def append(self, chunk: ChunkIndex) -> None:
        print(json.dumps(vars(chunk)), file=self.file)

    def __iter__(self) -> Iterator[ChunkIndex]:
        self.file.seek(0)
        for fields in map(json.loads, self.file):
            offsets = {int(id_): at for id_, at in fields["message_index_offsets"].items()}
            yield ChunkIndex(**fields | {"message_index_offsets": offsets})


class BagWriter(Writer):
    """The format ends with an index of all chunks, which waits in a nameless file in `folder`."""

    def __init__(self, file: BinaryIO, folder: Path, chunk_bytes: int) -> None:
        super().__init__(file, chunk_size=chunk_bytes)
        self._index = self._Writer__chunk_indices = _IndexOnDisk(folder)  # mcap's private list

    def finish(self) -> None:
        with self._index.file:
            super().finish()
