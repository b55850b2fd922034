"""`drone-stack bench mission`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.cluster import Cluster, spread_over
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
    hall: Annotated[bool, typer.Option(help="Fly indoors, clear and blocked.")] = True,
    quick: Annotated[
        bool, typer.Option("--quick", help="One world outdoors, a few of each.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Flights at a time [one for each core].")
    ] = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Fly deliveries past new obstacles and walkers, clear routes, and flights with faults."""
    from drone_stack.evaluation.mission import bench
    from drone_stack.evaluation.route.trial import Trial
    from drone_stack.nodes.process_faults import fly_with_fault

    if quick:
        deliveries, faults = min(deliveries, QUICK_DELIVERIES), min(faults, QUICK_FAULTS)
    seeds = dict.fromkeys(seed or ([1] if quick else [1, 2]))

    def trials(**scenario: object) -> list[Trial]:
        scenarios = (validated(Scenario, scenario | {"seed": each}, "bench") for each in seeds)
        return [Trial(out, "ours", each) for each in scenarios]

    worlds, rooms = trials(length=length), trials(world="hall") + trials(world="hall-rectangle")
    cases = [
        *(bench.routes(worlds) if routes else ()),
        *(bench.halls(rooms) if hall and not quick else ()),
        *bench.deliveries(worlds, deliveries),
        *bench.injected(worlds, faults),
    ]
    with spread_over(cluster), progress_bars() as progress:
        bench.run(cases, fly_with_fault, jobs or -1, progress)
    print_rows(bench.table(cases), as_json)
