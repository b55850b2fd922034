"""`drone-stack label-village`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import Overwrite, progress_bars
from drone_stack.core.files import check_output, written_whole

MARKER = "villages.txt"


def command(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    worlds: Annotated[int, typer.Option(min=1, max=100_000, help="How many villages.")] = 100,
    overwrite: Overwrite = False,
) -> None:
    """Render villages from above with their true masks, to train or evaluate landing."""
    from drone_stack.learning.landing.village_views import FIRST_SEED, write_views

    check_output(out, overwrite, MARKER)
    with written_whole(out) as scratch, progress_bars() as progress:
        write_views(scratch, worlds, progress)
        (scratch / MARKER).write_text(f"Worlds {FIRST_SEED} to {FIRST_SEED + worlds - 1}.\n")
