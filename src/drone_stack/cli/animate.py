"""`drone-stack animate`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import Overwrite
from drone_stack.core.files import check_output


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A flight's folder, or its bag.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .webp or .gif to write.")],
    seconds: Annotated[float, typer.Option(min=1, max=60, help="How long it plays.")] = 20,
    overwrite: Overwrite = False,
) -> None:
    """Make a looping animation of a flight, which slows down where something happens."""
    from drone_stack.recordings.reader import open_recording
    from drone_stack.reports.animation import write_animation

    check_output(out, overwrite)
    write_animation(open_recording(run), out, seconds)
    print(out)
