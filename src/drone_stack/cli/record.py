"""`drone-stack record`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli import sim_options as sim
from drone_stack.cli.console import Overwrite, progress_bars
from drone_stack.core.files import check_output
from drone_stack.core.settings import validated
from drone_stack.simulation.scenario import TEACHING_FLIGHT, Scenario


def command(
    vehicle: sim.Vehicle,
    out: Annotated[Path, typer.Option(metavar="RECORDING", help="The rosbag folder to write.")],
    world: sim.World = sim.USUAL.world,
    seed: sim.Seed = sim.USUAL.seed,
    weather: sim.Weather = sim.USUAL.weather,
    wind: sim.Wind = sim.USUAL.wind,
    walkers: sim.Walkers = sim.USUAL.walkers,
    length: sim.Length = sim.USUAL.length,
    gates: sim.Gates = sim.USUAL.gates,
    textures: sim.Textures = None,
    flight: Annotated[
        int, typer.Option(help="Another number wobbles and drifts otherwise.")
    ] = TEACHING_FLIGHT,
    uneven: Annotated[
        bool, typer.Option("--uneven", help="Change pace, and stop twice to look round.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Let a scripted pilot fly the course once, and record it as an MCAP rosbag."""
    from drone_stack.pipeline.plan import check_vehicle
    from drone_stack.pipeline.recording import record_simulated
    from drone_stack.simulation.pilot import STEADY, UNEVEN

    check_vehicle(vehicle)
    check_output(out, overwrite, marker="metadata.yaml")
    choices = {
        "world": world,
        "seed": seed,
        "weather": weather,
        "wind": wind,
        "walkers": walkers,
        "length": length,
        "gates": gates,
        "textures": textures,
        "flight": flight,
    }
    scenario = validated(Scenario, choices, "sim")
    with progress_bars() as progress:
        seconds = record_simulated(scenario, out, UNEVEN if uneven else STEADY, progress=progress)
    print(f"{out}: {seconds:.0f} s recorded")
