"""`drone-stack fly`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from drone_stack.cli import flying
from drone_stack.cli import sim_options as sim
from drone_stack.cli.console import Overwrite

NOT_COMPLETED = 3  # exit status of a flight that was aborted or crashed


def command(
    vehicle: flying.Vehicle,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The folder to write [runs/DATE-TIME].")
    ] = None,
    route: Annotated[
        Path | None, typer.Option(help="From teach [in sim, the shipped one].")
    ] = None,
    mission: Annotated[Path | None, typer.Option(help="A mission file.")] = None,
    params: flying.Params = None,
    address: flying.Address = None,
    gamepad: flying.Gamepad = None,
    speed: Annotated[float | None, typer.Option(metavar="M/S", help="Cruising speed.")] = None,
    ros: flying.Ros = True,
    view: flying.View = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="A pilot flies; the stack only records its commands.")
    ] = False,
    world: sim.World = sim.USUAL.world,
    seed: sim.Seed = sim.USUAL.seed,
    weather: sim.Weather = None,
    wind: sim.Wind = None,
    obstacles: sim.Obstacles = sim.USUAL.obstacles,
    walkers: sim.Walkers = sim.USUAL.walkers,
    length: sim.Length = sim.USUAL.length,
    gates: sim.Gates = sim.USUAL.gates,
    textures: sim.Textures = None,
    flight: Annotated[int, typer.Option(help="Another number drifts and blows otherwise.")] = 1,
    start: Annotated[
        tuple[float, float, float],
        typer.Option(metavar="M M DEG", help="Start ahead of, left of and turned from the pad."),
    ] = (0, 0, 0),
    cover_camera: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="FROM UNTIL", help="Cover the front camera between these seconds."),
    ] = None,
    push_at: Annotated[
        float | None, typer.Option(metavar="S", help="Push the drone 3 m to its left.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fly a mission. Ctrl-C lands. The exit status is 3 if the mission was not completed."""
    from drone_stack.pipeline.plan import make_plan

    upsets = sim.USUAL.upsets.model_dump() | {"start": start, "blind_s": cover_camera}
    options = sim.given(world=world, seed=seed, weather=weather, wind=wind, length=length)
    options |= sim.given(gates=gates, textures=textures, flight=flight, obstacles=obstacles)
    options |= sim.given(walkers=walkers, upsets=upsets | {"push_at_s": push_at})
    out = out or Path("runs", datetime.now().strftime("%Y%m%d-%H%M%S"))
    plan = make_plan(
        vehicle, out, route, mission, params, speed, overwrite, view, shadow, address, gamepad,
        **options,
    )  # fmt: skip
    plan = flying.run(plan, ros)
    from drone_stack.evaluation.run import finish_run

    summary = finish_run(plan)
    print(_headline(summary))
    print(f"Report: {out / 'report.html'}")
    if summary["outcome"] != "completed" and plan.task == "fly":
        raise typer.Exit(NOT_COMPLETED)


def _headline(summary: dict[str, Any]) -> str:
    parts = {
        "outcome": "{outcome}: {distance_m:.0f} m in {duration_s:.0f} s",
        "contacts": "{contacts} contacts",
        "gates_total": "{gates_passed} of {gates_total} gates",
        "mean_speed": "{mean_speed:.1f} m/s",
        "hausdorff_m": "Hausdorff distance {hausdorff_m:.2f} m",
    }
    return ", ".join(part for key, part in parts.items() if key in summary).format(**summary)
