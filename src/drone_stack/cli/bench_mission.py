"""`drone-stack bench mission`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import AsJson, print_rows, progress_bars
from drone_stack.core.settings import validated
from drone_stack.simulation.scenario import Scenario

QUICK_DELIVERIES, QUICK_FAULTS = 3, 12


def command(
    out: Annotated[
        Path, typer.Option(help="Keeps all work, so a run goes on where it stopped.")
    ] = Path("runs/bench-mission"),
    seed: Annotated[list[int] | None, typer.Option(help="A world; repeat for more [1 2].")] = None,
    length: Annotated[float, typer.Option(metavar="M", min=75, help="Of the course.")] = 75.0,
    deliveries: Annotated[int, typer.Option(min=0, max=10_000, help="How many.")] = 60,
    faults: Annotated[int, typer.Option(min=0, max=10_000, help="How many to inject.")] = 200,
    routes: Annotated[bool, typer.Option(help="Fly clear courses, avoidance on and off.")] = True,
    quick: Annotated[bool, typer.Option("--quick", help="One world, and a few of each.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Flights at a time [one for each core].")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fly deliveries past new obstacles and walkers, clear routes, and flights with faults."""
    from drone_stack.evaluation.mission import bench
    from drone_stack.evaluation.route.trial import Trial
    from drone_stack.nodes.process_faults import fly_with_fault

    if quick:
        deliveries, faults = min(deliveries, QUICK_DELIVERIES), min(faults, QUICK_FAULTS)
    worlds = [
        Trial(out, "ours", validated(Scenario, {"seed": number, "length": length}, "bench"))
        for number in dict.fromkeys(seed or ([1] if quick else [1, 2]))
    ]
    cases = [
        *(bench.routes(worlds) if routes else ()),
        *bench.deliveries(worlds, deliveries),
        *bench.injected(worlds, faults),
    ]
    with progress_bars() as progress:
        bench.run(cases, fly_with_fault, jobs or -1, progress)
    print_rows(bench.table(cases), as_json)
