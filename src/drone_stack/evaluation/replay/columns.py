"""Numbers gathered over a replay. They wait on disk, so that its length costs no memory."""

import tempfile
import weakref
from array import array

import numpy as np

from drone_stack.core.geometry import Array

BLOCK_ROWS = 8192


class Columns:
    def __init__(self, width: int) -> None:
        self._width, self._count = width, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this does
        weakref.finalize(self, self._file.close)

    def add(self, *row: float) -> None:
        assert len(row) == self._width
        self._file.write(array("d", row))
        self._count += 1

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Array:
        """(n, width), mapped from the file: it is in memory only while it is held."""
        if not self._count:
            return np.empty((0, self._width))
        self._file.flush()
        return np.asarray(np.memmap(self._file, float, "r", shape=(self._count, self._width)))


def blocks(count: int) -> list[slice]:
    """For work on each row whose temporary arrays would be many times the rows' size."""
    return [slice(first, first + BLOCK_ROWS) for first in range(0, count, BLOCK_ROWS)]


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
