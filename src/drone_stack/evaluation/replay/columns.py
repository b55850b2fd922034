"""Numbers gathered over a replay. They stay on disk, so that its length costs no memory."""

import bisect
import copy
import math
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.reports.record import MAX_PLOT_COLUMNS, Series, evenly, extremes

BLOCK_ROWS = 4096
SAMPLE_ROWS = 32_768  # 55 minutes of ticks

OfRows = Callable[[Array], Array]


class _Spool:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this does
        weakref.finalize(self, self.file.close)


class Columns:
    """Rows of floats, which are read a block at a time. Times, if any, come first and rise."""

    def __init__(self, width: int) -> None:
        self._width, self._spool, self._held = width, _Spool(), range(0)

    @classmethod
    def of(cls, width: int, blocks: Iterable[Array]) -> "Columns":
        columns = cls(width)
        for rows in blocks:
            columns._extend(rows)
        return columns

    def add(self, *row: float) -> None:
        self._extend(np.array([row]))

    def _extend(self, rows: Array) -> None:
        assert rows.shape[1] == self._width
        self._spool.file.write(rows.astype(float, copy=False).tobytes())
        self._held = range(len(self) + len(rows))

    def __len__(self) -> int:
        return len(self._held)

    def __getitem__(self, part: slice) -> "Columns":
        """A view, for reading only."""
        view = copy.copy(self)
        view._held = self._held[part]
        return view

    def __iter__(self) -> Iterator[list[float]]:
        return (row for rows in self.blocks() for row in rows.tolist())

    def read(self) -> Array:
        """All of it in memory: for a part that is known to be small."""
        file, row_bytes = self._spool.file, 8 * self._width
        file.flush()
        raw = os.pread(file.fileno(), len(self) * row_bytes, self._held.start * row_bytes)
        return np.frombuffer(bytearray(raw)).reshape(-1, self._width)

    def time(self, index: int) -> float:
        return float(self[index:][:1].read()[0, 0])

    def before(self, time: float) -> int:
        """How many rows are earlier than `time`."""
        return bisect.bisect_left(range(len(self)), time, key=self.time)

    def blocks(self, overlap: int = 0) -> Iterator[Array]:
        """With an `overlap` of 1, each pair of neighbours is in exactly one block."""
        for first in range(0, len(self) - overlap, BLOCK_ROWS):
            yield self[first : first + BLOCK_ROWS + overlap].read()

    def sample(self, most: int | None = None) -> Array:
        """Every row, or else `most` or SAMPLE_ROWS of them, evenly spaced and with both ends."""
        chosen = evenly(len(self), most or SAMPLE_ROWS)
        parts = (
            rows[chosen[chosen // BLOCK_ROWS == index] % BLOCK_ROWS]
            for index, rows in enumerate(self.blocks())
        )
        return np.concatenate([np.empty((0, self._width)), *parts])

    def mean(self, values: OfRows) -> Array:
        """Over the rows, of the number or array that `values` gives for each."""
        return np.asarray(sum(values(rows).sum(axis=0) for rows in self.blocks()) / len(self))

    def rms(self, column: int) -> float:
        return math.sqrt(self.mean(lambda rows: rows[:, column] ** 2))

    def largest(self, column: int) -> float:
        """In size, whatever its sign."""
        return max(float(np.abs(rows[:, column]).max()) for rows in self.blocks())

    def series(self, name: str, unit: str, column: int, scale: float = 1.0) -> Series:
        """No more than a plot can show, but with every peak."""
        step = math.ceil(len(self) / MAX_PLOT_COLUMNS)
        parts = (self[first : first + step].read() for first in range(0, len(self), step))
        kept = np.concatenate([rows[extremes(rows[:, column])] for rows in parts])
        return Series(name, unit, kept[:, 0], scale * kept[:, column])
