"""A piloted bag as steering labels: each frame gets the yaw rate that the pilot was asking for."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.topics import COMMAND, FRONT_IMAGE
from drone_stack.learning.steering.samples import Sample
from drone_stack.recordings.reader import open_recording

MAX_GAP_S = 0.25  # between a frame and the command that labels it


def read_bag(path: Path, flight: str, scratch: Path) -> list[Sample]:
    """Frames taken while the sticks were centred say nothing about steering, and are left out."""
    recording = open_recording(path)
    if COMMAND not in recording.topics:
        raise DroneStackError(f"{path} has no {COMMAND.name}, so there is no steering to learn")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    frames: list[tuple[float, Path]] = []
    commands = []
    for _, (topic, datum) in recording.messages({FRONT_IMAGE, COMMAND}):
        if topic == COMMAND:
            commands.append(datum)
        else:
            frames.append((datum.stamp, folder / f"{len(frames)}.jpeg"))
            frames[-1][1].write_bytes(cv2.imencode(".jpeg", datum.image[..., ::-1])[1].data)
    stamps = np.array([command.stamp for command in commands])
    samples = []
    for stamp, image in frames if commands else ():
        command = commands[np.abs(stamps - stamp).argmin()]
        moving = command.yaw_rate != 0 or command.velocity[0] > 0
        if moving and abs(command.stamp - stamp) <= MAX_GAP_S:
            samples.append(Sample(image, flight, yaw_rate=command.yaw_rate))
    return samples
