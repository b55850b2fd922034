"""`drone-stack bench speed`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from drone_stack.cli.console import AsJson, errors, print_rows, progress_bars
from drone_stack.core.errors import DroneStackError

CRUISE_S, QUICK_CRUISE_S = 30.0, 5.0
HEADING = ("stage", "method", "threads", "width", "height")


def command(
    only: Annotated[
        Literal["stages", "graph", "start-up"] | None, typer.Option(help="One of the tables.")
    ] = None,
    peers: Annotated[
        Path | None, typer.Option(help="A folder of PULP-DroNet .onnx files to time too.")
    ] = None,
    cruise: Annotated[
        float | None,
        typer.Option(metavar="S", min=1, max=86_400, help=f"Of the graph's flight [{CRUISE_S:g}]."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer frames: a rough p99.")] = False,
    as_json: AsJson = False,
) -> None:
    """Time each stage beside its paper's, the whole graph in real time, and start-up.

    It needs no torch, simulator or ROS, and says what it leaves out for want of them.
    """
    from drone_stack.evaluation.speed.bench import Bench
    from drone_stack.evaluation.speed.commands import time_start_up
    from drone_stack.evaluation.speed.timing import Effort
    from drone_stack.pipeline.live.crew import InProcess

    def skip(reason: str) -> None:
        errors.print(f"skipped {reason}")

    networks = sorted(peers.glob("*.onnx")) if peers else []
    if peers and not networks:
        raise DroneStackError(f"{peers} holds no .onnx file")
    crews: dict[str, Any] = {"no-ros": InProcess}
    over_ros = None
    if find_spec("rclpy"):
        from drone_stack.nodes.crew import OverRos
        from drone_stack.nodes.topic_speed import time_topics

        crews, over_ros = {"ros": OverRos} | crews, time_topics
    elif only != "start-up":
        skip("all that runs over ROS: rclpy is not installed")

    stages, graphs, start_up = [], [], []
    with progress_bars() as progress:
        effort, frames = (Effort(50, 0.2), 10) if quick else (Effort(500, 1.0), 60)
        bench = Bench(progress, skip, effort, frames)
        # First, while this process is small: what it shares with the graph is not counted there.
        if only in (None, "graph"):
            graphs = bench.graphs(crews, cruise or (QUICK_CRUISE_S if quick else CRUISE_S))
        if only in (None, "stages"):
            stages = bench.stages(networks, over_ros)
        if only in (None, "start-up"):
            start_up = list(time_start_up(2 if quick else 5))
    if not (stages or graphs or start_up):
        raise DroneStackError("nothing could be measured")
    if as_json:
        print_rows([*stages, *graphs, *start_up], as_json)
        return
    nodes = [{"via": row["via"]} | node for row in graphs for node in row.pop("nodes")]
    for table in filter(None, (stages, _unheaded(graphs), nodes, _unheaded(start_up))):
        print_rows(table, as_json)


def _unheaded(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the fields that every JSON row has, and that are the same throughout these."""
    return [{key: value for key, value in row.items() if key not in HEADING} for row in rows]
