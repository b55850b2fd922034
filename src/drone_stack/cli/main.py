"""The entry point. A command's module is imported only when it is called, to start fast."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from drone_stack.core.errors import DroneStackError

# Our matrices are too small to share, and a pool of threads for them only slows every start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# "bench route" is the function `command` in cli/bench_route.py.
COMMANDS = {
    "record": "Fly a route once and record it.",
    "teach": "Learn a route from recordings.",
    "fly": "Fly a mission, and leave a bag, a summary and a report.",
    "replay": "Run the stack on a recording, and score it.",
    "animate": "A short animation of a flight.",
    "locate": "Place each frame of an input on a route.",
    "steer": "Steering and collision risk for each frame of an input.",
    "landing-zone": "Find safe ground in each frame of an input.",
    "doctor": "Check the install and the link to a vehicle, and say how to fix them.",
    "label-corridors": "Render labelled corridor frames, to train or evaluate steering.",
    "label-village": "Render labelled views of the village, to train or evaluate landing.",
    "train steering": "Train and export a steering model.",
    "train landing": "Train and export a landing model.",
    "train obstacles": "Train and export the model that finds what is new on a route.",
    "evaluate steering": "Score a steering model on labelled frames.",
    "evaluate landing": "Score a landing model on labelled photographs.",
    "bench route": "Route following in each weather, beside the baselines.",
    "bench avoid": "Reactive flight through corridors, beside the peers.",
    "bench landing": "Closed-loop landings, beside the baselines.",
    "bench mission": "Deliveries past new obstacles and walkers, and injected faults.",
    "bench speed": "Time per frame, CPU, memory and start-up, beside the papers.",
}
GROUPS = {
    "train": "Train and export a model.",
    "evaluate": "Score a model on labelled data.",
    "bench": "Measure the published figures.",
}
EXTRAS = {
    "distributed": "dask",
    "mujoco": "sim",
    "rclpy": "ros",
    "djitellopy": "tello",
    "msgpack": "airsim",
    **dict.fromkeys(["pymavlink", "serial", "mpu6050", "smbus2"], "pi"),
    **dict.fromkeys(["torch", "timm", "litert_torch", "lightning_fabric", "safetensors"], "train"),
}


class LazyGroup(TyperGroup):
    """Lists its commands from the tables above, and loads only the one that is run."""

    def __init__(self, prefix: str = "", **options: Any) -> None:
        super().__init__(no_args_is_help=True, rich_markup_mode=None, **options)
        self.prefix = prefix
        for path, summary in (COMMANDS | GROUPS).items():
            name = path.removeprefix(prefix)
            if path in GROUPS and not prefix:
                self.add_command(LazyGroup(f"{path} ", name=name, help=summary))
            elif path.startswith(prefix) and " " not in name:
                self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        path = f"{self.prefix}{name}"
        if path in COMMANDS:
            command = load_command(path)
        return name, command, rest


def load_command(path: str) -> Any:
    module = path.replace(" ", "_").replace("-", "_")
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(path.split()[-1])(importlib.import_module(f"drone_stack.cli.{module}").command)
    return typer.main.get_command(app)


def explain(error: Exception) -> str | None:
    """One line for an expected failure; None for a bug, which keeps its traceback."""
    if isinstance(error, DroneStackError):
        return " ".join(str(error).split())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
        extra = EXTRAS[error.name]
        return f"this needs {error.name}: in the checkout, run pip install '.[{extra}]'"
    return None


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        print(f"error: {line}", file=sys.stderr)
        sys.exit(1)


def main(args: list[str] | None = None) -> None:
    with failures_explained():
        LazyGroup(help="Fly a drone with a camera and no GPS.").main(args, "drone-stack")


if __name__ == "__main__":
    main()
