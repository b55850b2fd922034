"""Trajectories in the TUM format: a line of `timestamp tx ty tz qx qy qz qw` for each pose."""

import re
from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.recordings.tables import number, read_text

COLUMNS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")
ALIASES = {"x": "tx", "y": "ty", "z": "tz", **dict.fromkeys(["t", "time", "stamp"], "timestamp")}
STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
COMMENT = re.compile(r'[" \t]*#(?![A-Z/0]+[!?]|N/A)')  # but not a spreadsheet's #DIV/0!
MAX_COORDINATE_M = 1e8


def read_tum(path: Path, offset_s: float = 0.0) -> Array:
    """Rows (n, 8) in COLUMNS' order, by rising time. A header may give another order, and more."""
    values, header = array("d"), list(COLUMNS)
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        cells, where = _cells(line.strip().lstrip("#")), f"{path}, line {line_number}"
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        names = [ALIASES.get(name, name) for name in names]
        numeric = sum(bool(STARTS_AS_NUMBER.match(cell)) for cell in cells)
        if names and names[0] in COLUMNS and set(names) >= set(COLUMNS):
            header = names
        elif COMMENT.match(line) or not cells:
            continue
        elif values or numeric >= len(COLUMNS) // 2:  # anything else is a title
            order = [header.index(name) for name in COLUMNS]
            if not max(order) < len(cells) <= len(header):
                raise DroneStackError(f"{where}: {len(cells)} values, not {' '.join(header)}")
            row = [number(cells[column], where) for column in order]
            if abs(sum(part * part for part in row[4:]) - 1) > 0.2:
                raise DroneStackError(f"{where}: qx qy qz qw is not a unit quaternion")
            if max(map(abs, row[1:4])) > MAX_COORDINATE_M:
                raise DroneStackError(f"{where}: the position is over {MAX_COORDINATE_M:g} m away")
            values.extend(row)
    if not values:
        raise DroneStackError(f"{path} has no lines of {' '.join(COLUMNS)}")
    rows = np.frombuffer(values).reshape(-1, len(COLUMNS))
    poses = rows[np.unique(rows[:, 0], return_index=True)[1]]
    if len(poses) <= len(rows) / 3:
        raise DroneStackError(f"{path}: most timestamps repeat, as if they had lost digits")
    poses[:, 0] += offset_s
    return np.asarray(poses)


def write_tum(path: Path, poses: Iterable[Iterable[float]]) -> None:
    line = " ".join(["{:.6f}"] * 4 + ["{:.9f}"] * 4) + "\n"
    with path.open("w") as file:
        print("#", *COLUMNS, file=file)
        file.writelines(line.format(*pose) for pose in poses)


def _cells(line: str) -> list[str]:
    """Commas part the cells only where nothing else does: they may be decimal commas."""
    line = line.partition(" #")[0]
    cells = [cell.strip("\"',") for cell in re.split(r"[\s;|]+", line)]
    if len(cells) < len(COLUMNS):
        cells = [cell.strip("\"'") for cell in re.split(r"[\s;|,]+", line)]
    return list(filter(None, cells))
