"""`drone-stack bench route`."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from drone_stack.cli import flying
from drone_stack.cli import sim_options as sim
from drone_stack.cli.cluster import Cluster, spread_over
from drone_stack.cli.console import AsJson, errors, print_rows, progress_bars
from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.settings import validated
from drone_stack.simulation.scenario import Scenario, WeatherName

SHORT_COURSE_M = 150.0
QUICK_METHODS = ["ours", "correlation", "odometry", "true-position"]
PAPER_WIND = 20.0


def command(
    out: Annotated[
        Path, typer.Option(help="Keeps all work, so a run goes on where it stopped.")
    ] = Path("runs/bench-route"),
    seed: Annotated[
        list[int] | None, typer.Option(help="A world; repeat for more [1 2 3].")
    ] = None,
    weather: Annotated[
        list[str] | None, typer.Option(help="Repeat for more [all; indoors clear].")
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="Repeat for more [all].")] = None,
    world: sim.World = sim.USUAL.world,
    wind: Annotated[
        float | None, typer.Option(metavar="M/S", help="Peak wind [20; indoors 0].")
    ] = None,
    length: Annotated[float | None, typer.Option(metavar="M", help="Of the course [750].")] = None,
    gates: sim.Gates = sim.USUAL.gates,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Ours less each part, on 150 m.")
    ] = False,
    footage: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Score real footage instead: DIR holds gardens_point and grief_seasons.",
        ),
    ] = None,
    all_worlds: Annotated[
        bool,
        typer.Option(
            "--all-worlds", help="Train the paper's networks in every world, not just the first."
        ),
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="One 150 m world, without the paper's networks.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Flights at a time [one for each core].")
    ] = None,
    vehicle: Annotated[str, typer.Option(help="sim, or airsim with --route.")] = "sim",
    route: Annotated[
        Path | None, typer.Option(help="A route in AirSim, or a recording to teach it from.")
    ] = None,
    address: flying.Address = None,
    params: flying.Params = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Follow taught routes in each weather, beside the baselines. Plots go to --out."""
    from drone_stack.evaluation.route import bench, methods, plots
    from drone_stack.evaluation.route.footage import footage_table

    of_sim = (seed, method, length, ablations, footage, all_worlds, quick, jobs)
    _check_vehicle(
        vehicle,
        route,
        bool(address or params),
        any(of_sim) or bool(sim.given(world=world, gates=gates)),
    )
    if footage:
        with progress_bars() as progress:
            rows = footage_table(footage, out, progress)
        print_rows(rows, as_json)
        return
    if world == "corridors":
        raise DroneStackError("the corridors world has no route: use bench avoid")
    indoors, short = world != "mountains", quick or ablations
    names = method or (
        list(methods.ABLATIONS) if ablations else QUICK_METHODS if quick else list(methods.METHODS)
    )
    for name in set(names) - set(methods.ALL_METHODS):
        raise DroneStackError(unknown_name("method", name, methods.ALL_METHODS))
    shared = {
        "world": world,
        "gates": gates,
        "wind": (0.0 if indoors else PAPER_WIND) if wind is None else wind,
        "length": length or (SHORT_COURSE_M if short else sim.USUAL.length),
    }
    scenarios = [
        validated(Scenario, shared | {"seed": number, "weather": sky}, "bench")
        for number in dict.fromkeys(seed or ([1] if short or route else [1, 2, 3]))
        for sky in dict.fromkeys(weather or (["clear"] if indoors else get_args(WeatherName)))
    ]
    with spread_over(cluster), progress_bars() as progress:
        if route:
            from drone_stack.evaluation.route.in_airsim import run_in_airsim

            trials = run_in_airsim(out, scenarios, route, address, params, progress)
        else:
            trials = bench.plan_trials(out, list(dict.fromkeys(names)), scenarios, all_worlds)
            bench.run_trials(trials, jobs or -1, progress)
    print_rows(bench.table(trials), as_json)
    folder = trials[0].bag.parent
    plots.plot_flights(trials, folder / "flights.png")
    plots.plot_training(trials, folder / "training.png")
    errors.print(f"Plots: {folder}")


def _check_vehicle(vehicle: str, route: Path | None, for_airsim: bool, for_sim: bool) -> None:
    if vehicle not in ("sim", "airsim"):
        raise DroneStackError(f"only sim and airsim know their true track, not '{vehicle}'")
    if vehicle == "sim" and (route or for_airsim):
        raise DroneStackError("--route, --address and --params need --vehicle airsim")
    if vehicle == "airsim" and (for_sim or not route):
        raise DroneStackError(
            "--vehicle airsim needs --route, and of the simulator's options takes only "
            "--weather and --wind"
        )
