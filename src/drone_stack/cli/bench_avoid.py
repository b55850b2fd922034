"""`drone-stack bench avoid`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.cluster import Cluster, spread_over
from drone_stack.cli.console import AsJson, print_rows, progress_bars
from drone_stack.cli.evaluate_steering import Models
from drone_stack.core.settings import validated

QUICK_COURSES = 4


def command(
    models: Models = None,
    peers: Annotated[
        Path | None, typer.Option(help="A folder of PULP-DroNet v3 .onnx files to fly too.")
    ] = None,
    courses: Annotated[int, typer.Option(min=1, max=1000, help="How many courses.")] = 40,
    seed: Annotated[int, typer.Option(min=0, help="Of the first course.")] = 1,
    speed: Annotated[float, typer.Option(help="Top speed, m/s.")] = 1.5,
    textures: Annotated[Path | None, typer.Option(help="Photographs to use as surfaces.")] = None,
    clearance: Annotated[bool, typer.Option(help="Use it where a model predicts it.")] = True,
    quick: Annotated[bool, typer.Option("--quick", help=f"{QUICK_COURSES} courses.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Flights at a time.")] = 1,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Fly each model through the same corridor courses, with the same controller."""
    from drone_stack.core.errors import DroneStackError
    from drone_stack.evaluation.steering.avoid import bench_avoid
    from drone_stack.evaluation.steering.judges import load_contender
    from drone_stack.navigation.steering.settings import SteeringSettings
    from drone_stack.perception.steering.model import shipped_model
    from drone_stack.simulation.scenario import Scenario

    settings = validated(SteeringSettings, {"speed": speed}, "options")
    networks = sorted(peers.glob("*v3*.onnx")) if peers else []
    if peers and not networks:
        raise DroneStackError(f"{peers} holds no .onnx file with 'v3' in its name")
    paths = [*(models or [shipped_model()]), *networks]
    for path in paths:  # a bad file fails now, and torch is loaded before the renderer
        load_contender(path)
    seeds = range(seed, seed + (min(courses, QUICK_COURSES) if quick else courses))
    scenarios = [Scenario(world="corridors", seed=each, textures=textures) for each in seeds]
    with spread_over(cluster), progress_bars() as progress:
        rows = [bench_avoid(path, scenarios, settings, clearance, jobs, progress) for path in paths]
    print_rows(rows, as_json)
