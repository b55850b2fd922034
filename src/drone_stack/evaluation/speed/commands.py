"""The stages through the commands that users type, and how soon those answer."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping

import cv2
import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.evaluation.speed.cruise import Cruise, Moment, route_folder
from drone_stack.evaluation.speed.rows import WARM_UP_FRAMES, Row, heading, percentiles

COMMANDS = {
    "locator": ["locate", str(route_folder())],
    "steering": ["steer"],
    "landing_zone": ["landing-zone"],
}


def _line_times(arguments: Iterable[str], environment: Mapping[str, str]) -> list[float]:
    """Seconds from a command's start to each line of its output, and then to its end."""
    command = [sys.executable, "-P", "-m", "drone_stack.cli.main", *arguments]
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | dict(environment)
        ) as process:
            times = [time.perf_counter() - began for _ in process.stdout or ()]
        if process.returncode:
            errors.seek(0)
            raise DroneStackError(f"{' '.join(command[4:])} failed: {errors.read()}")
    return [*times, time.perf_counter() - began]


def time_command(stage: str, cruise: Cruise, frames: int) -> Row:
    """From one result to the next, on one thread, over a folder of JPEG files."""
    moments: Iterator[Moment] = cruise.below() if stage == "landing_zone" else cruise.ahead()
    with tempfile.TemporaryDirectory() as folder:
        for number, moment in enumerate(itertools.islice(moments, 1 + WARM_UP_FRAMES + frames)):
            cv2.imwrite(f"{folder}/{number}.jpg", moment.image[..., ::-1])
        times = _line_times([*COMMANDS[stage], folder, "--json"], {"OPENCV_FOR_THREADS_NUM": "1"})
    return percentiles(np.diff(times[WARM_UP_FRAMES:-1]), "command_")


def time_start_up(repeats: int) -> Iterator[Row]:
    """From start to exit: of the help, and of each stage's command on one photograph."""
    photo = str(shipped("models", "ground.jpg"))
    for arguments in (["--help"], *([*command, photo] for command in COMMANDS.values())):
        seconds = [_line_times(arguments, {})[-1] for _ in range(repeats)]
        yield heading("start_up") | {"command": arguments[0]} | percentiles(seconds)
