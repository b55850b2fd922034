"""`drone-stack label-corridors`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import Overwrite, progress_bars
from drone_stack.core.files import check_output, written_whole

MARKER = "corridors.txt"


def command(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    courses: Annotated[int, typer.Option(min=1, max=100_000, help="How many courses.")] = 800,
    frames: Annotated[int, typer.Option(min=1, max=10_000, help="Frames of each course.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="Of the first course.")] = 10_000,
    textures: Annotated[Path | None, typer.Option(help="Photographs to use as surfaces.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Render corridor frames with a privileged pilot's labels, to train or evaluate steering."""
    from drone_stack.simulation.corridors_labels import label_course
    from drone_stack.simulation.scenario import Scenario

    check_output(out, overwrite, MARKER)
    with written_whole(out) as scratch, progress_bars() as progress:
        for done, course in enumerate(range(seed, seed + courses), 1):
            scenario = Scenario.model_validate(
                {"world": "corridors", "seed": course, "textures": textures}
            )
            label_course(scenario, frames, scratch / f"acquisition{course}")
            progress("rendering", done / courses)
        surfaces = f"photographs from {textures.name}" if textures else "generated surfaces"
        (scratch / MARKER).write_text(f"Courses {seed} to {seed + courses - 1}, {surfaces}.\n")
