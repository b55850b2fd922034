"""CSV and TSV tables as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer

from drone_stack.core.errors import DroneStackError

MAX_BYTES = 64_000_000
HEADER_WITHIN_ROWS = 50
SEPARATORS = "\t,;| "
TEXT_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[dict[str, str]]:
    """The rows under the first header that has the `required` columns, with lower-case keys.

    Titles above the header, empty rows, `#` comments and repeated headers are left out. Cells
    are stripped, and those that a short row lacks are empty.
    """
    text = read_text(path)
    wanted = {_letters(name): name.lower() for name in required}
    known = {_letters(name): name.lower() for name in optional} | wanted
    try:
        separator, header_line, header = _find_header(path, text, wanted)
        keys = [known.get(_letters(cell), cell.lstrip("# ").lower()) for cell in header]
        for key, count in Counter(keys).items():
            if count > 1 and key in known.values():
                raise DroneStackError(f"{path} has {count} columns named '{key}'")
        table = []
        for line, cells in _rows(text, separator):
            if line <= header_line or cells == header or cells[0].startswith("# "):
                continue
            if len(cells) < len(keys) and "\n" in cells[-1]:
                raise DroneStackError(f"{path}, line {line}: a quote is never closed")
            if any(cells[len(keys) :]):
                raise DroneStackError(
                    f"{path}, line {line}: {len(cells)} cells under {len(keys)} headings"
                )
            cells += [""] * (len(keys) - len(cells))
            table.append({key: cell for key, cell in zip(keys, cells, strict=False) if key})
    except csv.Error as error:
        raise DroneStackError(f"{path} is not a table: {error}") from error
    if not table:
        raise DroneStackError(f"{path} has a header but no rows")
    return table


def number(cell: str, where: str) -> float:
    """A finite number with a decimal point or comma. `where` names the cell in an error."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise DroneStackError(f"{where}: '{cell}' is not a plain number")
    return value


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise DroneStackError(f"{path} is over {MAX_BYTES:,} bytes: too large for a table")
    raw = path.read_bytes()
    readings = charset_normalizer.from_bytes(raw, threshold=1, cp_isolation=TEXT_ENCODINGS)
    # Other text is hardly ever valid UTF-8, while a few of its signs can pass for Windows-1252.
    text = next((r for r in readings if "utf_8" in r.could_be_from_charset), readings.best())
    if text is None or "\0" in str(text).rstrip("\0"):
        raise DroneStackError(f"{path} is not text: save it as CSV")
    if not str(text).strip():
        raise DroneStackError(f"{path} is empty")
    return str(text).rstrip("\0\x1a")


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells of the rows that hold anything."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield line, cells
        line = reader.line_num + 1


def _find_header(path: Path, text: str, wanted: dict[str, str]) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the row with most of the wanted headings."""

    def merit(candidate: tuple[str, int, list[str]]) -> tuple[int, bool, int, int]:
        separator, line, cells = candidate
        found = len(wanted.keys() & set(map(_letters, cells)))
        return found, separator != " ", -line, len(cells)  # a title's words are no header

    candidates = [
        (separator, line, cells)
        for separator in SEPARATORS
        for line, cells in islice(_rows(text, separator), HEADER_WITHIN_ROWS)
    ]
    best = max(candidates, key=merit)
    present = set(map(_letters, best[2]))
    if missing := [name for letters, name in wanted.items() if letters not in present]:
        raise DroneStackError(f"{path} has no header with the columns: {', '.join(missing)}")
    return best
