"""`drone-stack bench landing`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from drone_stack.cli.cluster import Cluster, spread_over
from drone_stack.cli.console import AsJson, print_rows, progress_bars
from drone_stack.cli.landing_options import ModelOption, PartOption, Surfaces
from drone_stack.core.errors import DroneStackError

QUICK_LANDINGS = 6


def command(
    model: ModelOption = None,
    paper_model: Annotated[
        Path | None, typer.Option(help="From --recipe paper. Else its rule runs on our model.")
    ] = None,
    only: Annotated[
        Literal["ours", "paper", "straight"] | None, typer.Option(help="Fly one method.")
    ] = None,
    photos: Annotated[
        Path | None, typer.Option(help="Land on these labelled photographs, not in the village.")
    ] = None,
    part: PartOption = "all",
    photo_width: Annotated[float, typer.Option(min=2, max=200, help="Metres across.")] = 20.0,
    surfaces: Surfaces = "paved",
    landings: Annotated[int, typer.Option(min=1, max=9000, help="For each method.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Of the first landing.")] = 1,
    walkers: Annotated[int, typer.Option(min=0, max=100, help="People in the village.")] = 6,
    time_limit: Annotated[float, typer.Option(min=1, help="Seconds for a landing.")] = 180.0,
    quick: Annotated[bool, typer.Option("--quick", help=f"{QUICK_LANDINGS} landings.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Flights at a time.")] = 1,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Land from 20 m: ours, the paper's zone with the same descent, and straight down."""
    from drone_stack.core.settings import validated
    from drone_stack.evaluation.landing import landings as bench
    from drone_stack.learning.landing.datasets import read_part
    from drone_stack.navigation.landing.settings import LandingSettings
    from drone_stack.navigation.landing.stage import LandingZone

    ours = validated(LandingSettings, {"model": model, "surfaces": surfaces}, "options")
    paper = ours.model_copy(update={"method": "paper", "model": paper_model or model})
    for settings in (ours, paper):  # a bad model fails now
        LandingZone(settings)
    if part != "all" and photos is None:
        raise DroneStackError("--part picks photographs: give --photos too")
    pairs = read_part(photos, part) if photos else []
    seeds = range(seed, seed + (min(landings, QUICK_LANDINGS) if quick else landings))
    methods = {"ours": ours, "paper": paper, "straight": None}
    rows: list[dict[str, Any]] = []
    with spread_over(cluster), progress_bars() as progress:
        for name in [only] if only else methods:
            method = methods[name]
            flights = [
                partial(bench.land_in_village, each, method, time_limit, walkers) for each in seeds
            ]
            if pairs:
                spread = (pairs[n * len(pairs) // len(seeds)] for n in range(len(seeds)))
                flights = [
                    partial(bench.land_on_photograph, each, method, time_limit, pair, photo_width)
                    for each, pair in zip(seeds, spread, strict=True)
                ]
            shown = "paper's rule, our model" if name == "paper" and not paper_model else name
            scores = bench.summary(bench.fly_all(flights, shown, jobs, progress), ours.allowed)
            rows.append({"ground": str(photos or "village"), "method": shown} | scores)
    print_rows(rows, as_json)
