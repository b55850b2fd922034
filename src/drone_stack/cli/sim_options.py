"""The options that describe a simulated flight."""

from pathlib import Path
from typing import Annotated, Any

import typer

from drone_stack.simulation.scenario import GateStyle, Scenario, WeatherName, WorldName

USUAL = Scenario()

World = Annotated[WorldName, typer.Option(help="The simulated world.")]
Seed = Annotated[int, typer.Option(help="Its layout; 0 is the demo.")]
Weather = Annotated[WeatherName | None, typer.Option(help="What the cameras look through [clear].")]
Wind = Annotated[float | None, typer.Option(metavar="M/S", help="Peak wind [0].")]
Obstacles = Annotated[int, typer.Option(help="Things on the course that are new since teaching.")]
Walkers = Annotated[int, typer.Option(help="People walking in the village.")]
Length = Annotated[float, typer.Option(metavar="M", help="Length of the mountain course.")]
Gates = Annotated[GateStyle, typer.Option(help="Hidden gates are solid, but cameras miss them.")]
Textures = Annotated[Path | None, typer.Option(metavar="DIR", help="Photographs for surfaces.")]


def given(**options: Any) -> dict[str, Any]:
    """Those that were changed from the usual. AirSim's own weather and wind need not be that."""
    usual = USUAL.model_dump() | {"weather": None, "wind": None}
    return {name: value for name, value in options.items() if value != usual[name]}
