"""Numbers gathered over a long replay, at 8 bytes each."""

from array import array

import numpy as np

from drone_stack.core.geometry import Array


class Columns:
    def __init__(self, width: int) -> None:
        self._width, self._values = width, array("d")

    def add(self, *row: float) -> None:
        assert len(row) == self._width
        self._values.extend(row)

    def __len__(self) -> int:
        return len(self._values) // self._width

    @property
    def rows(self) -> Array:
        """A view (n, width): nothing can be added while it is held."""
        return np.frombuffer(self._values).reshape(-1, self._width)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
