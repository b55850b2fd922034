"""What `fly`, `record` and `doctor` share: their options, and running a plan at a terminal."""

import math
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drone_stack.cli.console import progress_bars, say
from drone_stack.core import topics
from drone_stack.core.faults import DeviceFaults
from drone_stack.core.progress import Progress
from drone_stack.core.signals import Stop, signals_handled
from drone_stack.core.stage import Message

if TYPE_CHECKING:
    from drone_stack.core.data import Status
    from drone_stack.pipeline.plan import FlightPlan
    from drone_stack.reports.live import LiveView

Vehicle = Annotated[str, typer.Argument(metavar="VEHICLE", help="sim, airsim, tello or pi")]
Address = Annotated[str | None, typer.Option(help="Where the vehicle is [its usual place].")]
Params = Annotated[Path | None, typer.Option(help="A settings file.")]
Ros = Annotated[bool, typer.Option(help="A ROS node for each stage, or no ROS.")]
View = Annotated[bool, typer.Option("--view", help="Show the camera and a map.")]
Gamepad = Annotated[Path | None, typer.Option(help="A joystick, such as /dev/input/js0.")]

WITHOUT_TERMINAL = "For keys, run `ros2 run drone_stack teleop` in a terminal."
ZONE_PERIOD_S = 1.0  # of a rig, which only shows zones
SETTLING_S = 1.5  # reasons for waiting that pass sooner are sensors starting up one by one


def run(plan: "FlightPlan", ros: bool) -> "FlightPlan":
    """Fly `plan` to its end, and return it as it was flown."""
    with ExitStack() as stack:
        window = None
        if plan.view:
            from drone_stack.reports.live import LiveView

            window = stack.enter_context(closing(LiveView()))
        stop = Stop()
        stack.enter_context(signals_handled(lambda *_: stop.ask()))
        narrator = _Narrator(stack.enter_context(progress_bars()), window, plan)
        stack.enter_context(plan.folder_kept_once_flown())
        return (_in_real_time if plan.live else _in_lockstep)(plan, ros, narrator, stop)


def _in_real_time(plan: "FlightPlan", ros: bool, narrator: "_Narrator", stop: Stop) -> "FlightPlan":
    from drone_stack.pipeline.live.flight import fly_live

    if ros:
        from drone_stack.nodes.crew import OverRos

        return fly_live(plan, OverRos, narrator, stop)
    from drone_stack.pipeline.live.crew import InProcess

    return fly_live(plan, InProcess, narrator, stop)


def _in_lockstep(plan: "FlightPlan", ros: bool, narrator: "_Narrator", stop: Stop) -> "FlightPlan":
    from drone_stack.vehicles.teleop.controls import Controls, in_foreground

    if ros:
        from drone_stack.nodes.flight import fly_over_ros as fly
    else:
        from drone_stack.pipeline.flight import fly_in_process as fly
    with ExitStack() as stack:
        controls = None
        if in_foreground() or plan.settings.teleop.gamepad:
            controls = stack.enter_context(closing(Controls(plan.settings.teleop, plan.by_hand)))
        fly(plan, narrator, stop, controls)
    return plan


class _Narrator:
    def __init__(self, progress: Progress, window: "LiveView | None", plan: "FlightPlan") -> None:
        self._progress, self._window, self._live = progress, window, plan.live
        self._told = topics.VEHICLE_STATUS if plan.task == "record" else topics.MISSION_STATE
        self._started, self._line, self._since, self._said = math.inf, "", 0.0, ""
        self._faults, self._zone_said_at = DeviceFaults(), -math.inf

    def __call__(self, now: float, message: Message) -> None:
        topic, datum = message
        if self._window:
            self._window.show(message)
        if topic is topics.PROGRESS:
            self._progress("route", datum.value)
        elif topic is self._told:
            self._tell(now, datum)
        elif topic is topics.LANDING_STATUS and now - self._zone_said_at >= ZONE_PERIOD_S:
            self._zone_said_at = now
            say(datum.detail)
        elif topic is topics.DIAGNOSTICS and self._faults.is_new(datum):
            say(f"{datum.source}: {datum.message}")

    def _tell(self, now: float, status: "Status") -> None:
        from drone_stack.vehicles.teleop.controls import HELP, in_foreground

        first, self._started = self._started == math.inf, min(self._started, now)
        line = status.in_words
        if line != self._line:
            self._line, self._since = line, now
        unsettled = bool(status.detail) and now - self._since < SETTLING_S
        if first and self._live:
            say(HELP if in_foreground() else WITHOUT_TERMINAL)
        if line != self._said and not (status.state == "waiting" and (unsettled or not self._live)):
            self._said = line
            say(f"{now - self._started:6.1f} s  {line}")
