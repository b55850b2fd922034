"""A flight as a short animation: its cameras and a map, slow where something happens."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from drone_stack.core import topics
from drone_stack.core.camera import resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array
from drone_stack.core.stage import TICK_S
from drone_stack.recordings.recording import Recording
from drone_stack.reports.live import INK, PAPER, Dashboard
from drone_stack.reports.panels import OVERLAYS, PANEL_HEIGHT, panel

FRAMES_PER_S = 10
AROUND_S = 2.5  # before and after a change of the mission's state, time passes slowly
HURRY = 8  # how many times faster it passes elsewhere
CAPTION_HEIGHT, CHARACTER_WIDTH = 26, 9  # pixels
FORMATS = (".webp", ".gif")


def write_animation(recording: Recording, out: Path, seconds: float) -> None:
    if out.suffix.lower() not in FORMATS:
        raise DroneStackError(f"{out} must end in {' or '.join(FORMATS)}")
    moments = _moments(recording, round(seconds * FRAMES_PER_S))
    first, *rest = map(Image.fromarray, _pictures(recording, moments))
    with written_whole(out) as scratch:
        timing = {"duration": 1000 // FRAMES_PER_S, "loop": 0}
        first.save(scratch, None, save_all=True, append_images=rest, quality=45, **timing)


def _moments(recording: Recording, count: int) -> Array:
    changes, last, end = [], None, 0.0
    for end, (_, status) in recording.messages([topics.MISSION_STATE]):
        if last != (last := (status.state, status.detail)):
            changes.append(end)
    if not changes:
        raise DroneStackError(f"{recording.path} is not a flight: it has no mission/state")
    times = np.arange(changes[0] + 2 * TICK_S, end + 3 * TICK_S, TICK_S)  # frames come late
    # A moment is eventful if a change lies between the two ends of its window.
    before, after = (np.searchsorted(changes, times + side * AROUND_S) for side in (-1, 1))
    shown = np.cumsum(np.where(after > before, HURRY, 1))
    return np.asarray(np.interp(np.linspace(shown[0], shown[-1], count), shown, times))


def _pictures(recording: Recording, moments: Array) -> Iterator[Array]:
    cameras = [camera for camera in OVERLAYS if camera in recording.topics]
    overlays = [topic for camera in cameras for topic in OVERLAYS[camera]]
    messages = recording.messages(
        [*cameras, *overlays, topics.MISSION_STATE, topics.PATH, topics.POSE]
    )
    dashboard, newest, upcoming = Dashboard(), {}, next(messages, None)
    for moment in moments:
        while upcoming and upcoming[0] <= moment:
            newest[upcoming[1].topic] = upcoming[1].datum
            if upcoming[1].topic is not topics.MISSION_STATE:  # which the caption shows
                dashboard.take(upcoming[1])
            upcoming = next(messages, None)
        chart = resize(dashboard.map(), PANEL_HEIGHT, PANEL_HEIGHT)[..., ::-1]
        row = np.hstack([*(panel(camera, newest) for camera in cameras), chart])
        status = newest[topics.MISSION_STATE]
        state = replace(status, state=status.state.replace("_", " ")).in_words
        yield np.vstack([row, _caption(f"{moment - moments[0]:.0f} s - {state}", row.shape[1])])


def _caption(text: str, width: int) -> Array:
    strip = np.full((CAPTION_HEIGHT, width, 3), PAPER[::-1], np.uint8)
    text = textwrap.shorten(text, width // CHARACTER_WIDTH)
    return cv2.putText(
        strip, text, (8, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, INK[::-1], 1, cv2.LINE_AA
    )
