"""The whole graph in real time, cruising: its latency, and each process's CPU and memory."""

import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.core.signals import Stop
from drone_stack.core.stage import Message, Stage
from drone_stack.evaluation.speed.playback import SPARE_TICKS, Playback, read_latencies
from drone_stack.evaluation.speed.rows import Row, percentiles
from drone_stack.pipeline.graph import stage_names
from drone_stack.pipeline.live.crew import Crew
from drone_stack.pipeline.live.flight import fly_live
from drone_stack.pipeline.plan import FlightPlan, make_plan
from drone_stack.pipeline.turns import CLOCK_OWNER
from drone_stack.vehicles.stage import VehicleStage

SETTLING_TICKS = SPARE_TICKS // 2
COMMAND = "command"  # the process that the user starts, with the parent of the nodes
VEHICLE_MODULES = {"drone_stack.nodes.vehicle", "drone_stack.pipeline.live.cockpit"}


class _Meter:
    """Reads the processes' counters at the cruise's start, middle and end."""

    def __init__(self, plan: FlightPlan, ticks: int) -> None:
        self._names = stage_names(plan)
        self._read_at = [SETTLING_TICKS + part for part in (0, ticks // 2, ticks)]
        self._born, self._tick = psutil.Process().create_time(), 0
        self.start_up_s, self.ending, self.following = math.nan, "", 0
        self.readings: list[tuple[float, dict[str, float], dict[str, float]]] = []

    def __call__(self, now: float, message: Message) -> None:
        topic, datum = message
        if topic is not topics.MISSION_STATE:
            return
        if math.isnan(self.start_up_s):
            self.start_up_s = time.time() - self._born
        self.ending = datum.in_words
        if self._tick or datum.state == "following":
            self._tick += 1
            self.following += datum.state == "following" and 0 < len(self.readings) < 3
            if self._tick in self._read_at:
                self.readings.append((time.monotonic(), *self._read()))

    def _read(self) -> tuple[dict[str, float], dict[str, float]]:
        """Seconds of CPU, and MB of PSS, which splits shared pages among their users."""
        cpu_s: dict[str, float] = defaultdict(float)
        pss_mb: dict[str, float] = defaultdict(float)
        own = psutil.Process()
        for process in (own, *own.children(recursive=True)):
            words = " ".join(process.cmdline()).split()
            name = words[0] if words[0] in self._names else COMMAND
            name = CLOCK_OWNER if VEHICLE_MODULES & set(words) else name
            cpu_s[name] += sum(process.cpu_times()[:2])
            pss_mb[name] += process.memory_full_info().pss / 1e6
        return cpu_s, pss_mb


def playback_plan(out: Path) -> FlightPlan:
    """The demo's delivery, recorded as real vehicles record."""
    plan = make_plan("sim", out)
    settings = plan.settings.changed({"recorder": {"exact": False}}, "playback")
    return plan.model_copy(update={"vehicle": "playback", "settings": settings})


def playback_stage(plan: FlightPlan, cruise: Path, ticks: int) -> Stage:
    return VehicleStage(Playback(cruise, ticks, plan.clock), plan.settings.vehicle)


def time_graph(new_crew: Callable[[], Crew], cruise: Path, ticks: int) -> Row:
    """This process is counted too, so it must be a fresh one. `cruise` is `write_cruise`'s."""
    with tempfile.TemporaryDirectory() as folder:
        plan = playback_plan(Path(folder) / "run")
        meter = _Meter(plan, ticks)
        vehicle = partial(playback_stage, plan, cruise, ticks)
        with plan.folder_kept_once_flown():
            fly_live(plan, new_crew, meter, Stop(), start_at_once=True, new_vehicle=vehicle)
    if len(meter.readings) < 3 or not (
        latencies := read_latencies(cruise)[SETTLING_TICKS:][:ticks]
    ):
        raise DroneStackError(f"this machine did not keep up, and the flight ended {meter.ending}")
    (began, cpu_before, _), (_, _, pss_halfway), (ended, cpu_s, pss_mb) = meter.readings
    cpu_percent = {name: 100 * (cpu_s[name] - cpu_before[name]) / (ended - began) for name in cpu_s}
    return {
        **percentiles(latencies),
        "frames": len(latencies),
        "following": meter.following / ticks,
        "rate_hz": ticks / (ended - began),
        "cpu_percent": sum(cpu_percent.values()),
        "pss_mb": sum(pss_mb.values()),
        "pss_growth_mb": sum(pss_mb.values()) - sum(pss_halfway.values()),
        "start_up_s": meter.start_up_s,
        "nodes": [
            {"node": name, "cpu_percent": cpu_percent[name], "pss_mb": pss_mb[name]}
            for name in cpu_s
        ],
    }
