"""`drone-stack record`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli import flying
from drone_stack.cli import sim_options as sim
from drone_stack.cli.console import Overwrite, progress_bars
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output
from drone_stack.simulation.scenario import TEACHING_FLIGHT


def command(
    vehicle: flying.Vehicle,
    out: Annotated[Path, typer.Option(metavar="RECORDING", help="The rosbag folder to write.")],
    address: flying.Address = None,
    gamepad: flying.Gamepad = None,
    params: flying.Params = None,
    ros: flying.Ros = True,
    view: flying.View = False,
    keyboard: Annotated[
        bool, typer.Option("--keyboard", help="In sim, fly it yourself, as on other vehicles.")
    ] = False,
    world: sim.World = sim.USUAL.world,
    seed: sim.Seed = sim.USUAL.seed,
    weather: sim.Weather = None,
    wind: sim.Wind = None,
    walkers: sim.Walkers = sim.USUAL.walkers,
    length: sim.Length = sim.USUAL.length,
    gates: sim.Gates = sim.USUAL.gates,
    textures: sim.Textures = None,
    flight: Annotated[
        int, typer.Option(help="Another number wobbles and drifts otherwise.")
    ] = TEACHING_FLIGHT,
    uneven: Annotated[
        bool, typer.Option("--uneven", help="The scripted pilot changes pace, and stops twice.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Fly by keyboard, gamepad or radio, and record an MCAP rosbag until the drone has landed.

    In sim a scripted pilot flies, unless you give --keyboard or --gamepad.
    """
    from drone_stack.pipeline.plan import plan_recording
    from drone_stack.vehicles.registry import SIM

    options = sim.given(world=world, seed=seed, weather=weather, wind=wind, walkers=walkers)
    options |= sim.given(length=length, gates=gates, textures=textures)
    if vehicle == SIM or flight != TEACHING_FLIGHT:
        options["flight"] = flight
    plan = plan_recording(vehicle, out, params, address, gamepad, view, **options)
    check_output(out, overwrite, "metadata.yaml", [params])
    if vehicle == SIM and not (keyboard or gamepad):
        from drone_stack.pipeline.recording import record_simulated
        from drone_stack.simulation.pilot import STEADY, UNEVEN

        if view:
            raise DroneStackError("--view is for flying by hand: add --keyboard or --gamepad")
        with progress_bars() as progress:
            habits = UNEVEN if uneven else STEADY
            seconds = record_simulated(plan.scenario, out, habits, progress=progress)
    elif uneven:
        raise DroneStackError("--uneven is for the scripted pilot of sim")
    else:
        seconds = _recorded_s(flying.run(plan, ros).bag)
    print(f"{out}: {seconds:.0f} s recorded")


def _recorded_s(bag: Path) -> float:
    from drone_stack.core import topics
    from drone_stack.recordings.reader import open_recording

    times = [now for now, _ in open_recording(bag).messages([topics.VEHICLE_STATUS])]
    return max(times, default=0.0) - min(times, default=0.0)
