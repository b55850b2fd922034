"""`drone-stack fly`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drone_stack.cli import sim_options as sim
from drone_stack.cli.console import Overwrite, errors, progress_bars
from drone_stack.core import topics
from drone_stack.core.progress import Progress
from drone_stack.core.stage import Message

if TYPE_CHECKING:
    from drone_stack.reports.live import LiveView

NOT_COMPLETED = 3  # exit status of a flight that was aborted or crashed


def command(
    vehicle: sim.Vehicle,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The folder to write [runs/DATE-TIME].")
    ] = None,
    route: Annotated[Path | None, typer.Option(help="From teach [the shipped one].")] = None,
    mission: Annotated[Path | None, typer.Option(help="A mission file.")] = None,
    params: Annotated[Path | None, typer.Option(help="A settings file.")] = None,
    speed: Annotated[float | None, typer.Option(metavar="M/S", help="Cruising speed.")] = None,
    ros: Annotated[bool, typer.Option(help="A ROS node for each stage, or one process.")] = True,
    view: Annotated[bool, typer.Option("--view", help="Show the camera and a map.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="A pilot flies; the stack only records its commands.")
    ] = False,
    world: sim.World = sim.USUAL.world,
    seed: sim.Seed = sim.USUAL.seed,
    weather: sim.Weather = sim.USUAL.weather,
    wind: sim.Wind = sim.USUAL.wind,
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

    if ros:
        from drone_stack.nodes.flight import fly_over_ros as fly
    else:
        from drone_stack.pipeline.flight import fly_in_process as fly
    upsets = {"start": start, "blind_s": cover_camera, "push_at_s": push_at}
    scenario: dict[str, Any] = {"world": world, "seed": seed, "weather": weather, "wind": wind}
    scenario |= {"length": length, "gates": gates, "textures": textures, "flight": flight}
    scenario |= {"obstacles": obstacles, "walkers": walkers, "upsets": upsets}
    out = out or Path("runs", datetime.now().strftime("%Y%m%d-%H%M%S"))
    with ExitStack() as stack:
        window = None
        if view:
            from drone_stack.reports.live import LiveView

            window = stack.enter_context(closing(LiveView()))
        stop = stack.enter_context(_signals_ask_to_land())
        plan = make_plan(
            vehicle, out, route, mission, params, speed, overwrite, view, shadow, **scenario
        )
        with progress_bars() as progress, plan.folder_kept_once_flown():
            fly(plan, _Narrator(progress, window), stop)
        from drone_stack.evaluation.run import finish_run

        summary = finish_run(plan)
    print(_headline(summary))
    print(f"Report: {out / 'report.html'}")
    if summary["outcome"] != "completed":
        raise typer.Exit(NOT_COMPLETED)


@contextmanager
def _signals_ask_to_land() -> Iterator[threading.Event]:
    """However many come: launch files forward the terminal's on top of their own."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


class _Narrator:
    def __init__(self, progress: Progress, window: "LiveView | None") -> None:
        self._progress, self._window, self._said = progress, window, ""

    def __call__(self, now: float, message: Message) -> None:
        topic, datum = message
        if self._window:
            self._window.show(message)
        if topic is topics.PROGRESS:
            self._progress("route", datum.value)
        elif topic is topics.MISSION_STATE and datum.state != "waiting":
            line = ": ".join(filter(None, (datum.state, datum.detail)))
            if line != self._said:
                self._said = line
                errors.print(f"{now:6.1f} s  {line}")


def _headline(summary: dict[str, Any]) -> str:
    line = "{outcome}: {distance_m:.0f} m in {duration_s:.0f} s, {contacts} contacts"
    if "hausdorff_m" in summary:
        line += ", {gates_passed} of {gates_total} gates at {mean_speed:.1f} m/s"
        line += ", Hausdorff distance {hausdorff_m:.2f} m"
    return line.format(**summary)
