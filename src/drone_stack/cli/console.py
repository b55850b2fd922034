"""Terminal output shared by the commands. Results go to standard output, the rest to error."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer
from rich import box, progress
from rich.console import Console
from rich.table import Table

from drone_stack.core.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]


class _Expendable(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True  # rich would exit, perhaps in the middle of a landing


# Markup is off, so that brackets in users' file names stay text.
errors = _Expendable(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(line: str) -> None:
    with suppress(OSError):  # a terminal that has hung up must not end a landing
        errors.print(line)


def print_json(row: Mapping[str, Any]) -> None:
    """One line of strict JSON, in which a figure that does not exist is null."""
    finite = {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()
    }
    print(json.dumps(finite), flush=True)


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        for row in rows:
            print_json(row)
        return
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(_cell(row.get(column)) for column in columns))
    Console(markup=False, width=400).print(table)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task reported; in a log file, a line for each tenth of it."""
    label = progress.TextColumn("{task.description}", markup=False)
    columns = (label, progress.BarColumn(), progress.TaskProgressColumn())
    bars = progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=errors,
        disable=not errors.is_terminal,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}
    tenths: dict[str, int] = {}

    def report(task: str, fraction: float) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task, total=1.0)
        bars.update(tasks[task], completed=fraction)
        if bars.disable and tenths.get(task) != int(fraction * 10):
            tenths[task] = int(fraction * 10)
            say(f"{task}: {fraction:.0%}")

    with bars:
        yield report
