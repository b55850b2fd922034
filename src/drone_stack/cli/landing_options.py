"""Options that the landing commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[Path | None, typer.Option(help="A landing model. Else the shipped one.")]
Method = Annotated[Literal["default", "paper"], typer.Option(help="How the zone is chosen.")]
Surfaces = Annotated[str, typer.Option(help="Ground to land on, with commas: paved, soil, grass.")]
PartOption = Annotated[
    Literal["all", "train", "validation", "test"],
    typer.Option(help="Only the scene groups that `train landing` puts in this part."),
]
