"""A flight's cameras side by side, with what the networks saw in them, as a small video."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any

import av
import cv2
import numpy as np

from drone_stack.core.data import Frame
from drone_stack.core.geometry import Array
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Recording, period_index
from drone_stack.reports.panels import OVERLAYS, PANEL_HEIGHT, PANEL_WIDTH, panel

SHORTEST_PERIOD_MS = 200
MAX_FRAMES = 9000  # 30 minutes; longer flights get fewer frames a second
LONGEST_S = 86_400.0  # beyond this, a clock has jumped
MAX_BYTES = 30_000_000  # a third more in a page
MAX_KILOBITS_PER_S = 600
STALE_FRAME_S = 1.0


@dataclass(frozen=True)
class Film:
    start_s: float  # the recording's time at the video's start
    cameras: list[Topic[Frame]]  # from left to right
    overlays: list[Topic[Frame]]


def make_film(recording: Recording, start_s: float, end_s: float, mp4: IO[bytes]) -> Film | None:
    """Writes it to `mp4`. None if the recording has no frame between the two times."""
    cameras = [camera for camera in OVERLAYS if camera in recording.topics]
    overlays = [
        topic for camera in cameras for topic in OVERLAYS[camera] if topic in recording.topics
    ]
    end_s = min(end_s, start_s + LONGEST_S)
    duration_s = max(end_s - start_s, 1.0)
    period_ms = max(SHORTEST_PERIOD_MS, math.ceil(1000 * duration_s / MAX_FRAMES))
    period_s = period_ms / 1000
    periods = range(period_index(start_s, period_s), period_index(end_s, period_s) + 1)
    pictures = _pictures(recording, cameras, overlays, periods, period_s)
    first = next(pictures, None)
    if first is None:
        return None
    kilobits_per_s = min(int(8 * MAX_BYTES / 1000 / duration_s), MAX_KILOBITS_PER_S)
    _encode(itertools.chain([first], pictures), len(cameras), period_ms, kilobits_per_s, mp4)
    return Film(periods.start * period_s, cameras, overlays)


def _pictures(
    recording: Recording,
    cameras: list[Topic[Frame]],
    overlays: list[Topic[Frame]],
    periods: range,
    period_s: float,
) -> Iterator[Array]:
    """A picture for each period, of the newest frames by its end; none if there is no frame."""
    newest: dict[Topic[Frame], tuple[float, Frame]] = {}
    messages = recording.messages([*cameras, *overlays], period_s)
    upcoming = next(messages, None)
    if upcoming is None or period_index(upcoming[0], period_s) >= periods.stop:
        return
    for period in periods:
        while upcoming and period_index(upcoming[0], period_s) <= period:
            arrival, message = upcoming
            newest[message.topic] = arrival, message.datum
            upcoming = next(messages, None)
        now = period * period_s
        fresh = {topic: frame for topic, (at, frame) in newest.items() if now - at <= STALE_FRAME_S}
        yield np.hstack([panel(camera, fresh) for camera in cameras])
        if not fresh and (upcoming is None or period_index(upcoming[0], period_s) >= periods.stop):
            return


def _encode(
    pictures: Iterator[Array], panels: int, period_ms: int, kilobits_per_s: int, mp4: IO[bytes]
) -> None:
    # Constant quality, under a rate cap that bounds the size whatever the pictures hold.
    options = {"preset": "superfast", "crf": "31", "g": "50", "bf": "0", "threads": "1"}
    options |= {"maxrate": f"{kilobits_per_s}k", "bufsize": f"{4 * kilobits_per_s}k"}
    with av.open(mp4, "w", format="mp4") as container:
        stream: Any = container.add_stream("libx264", Fraction(1000, period_ms), options=options)
        stream.width, stream.height, stream.pix_fmt = panels * PANEL_WIDTH, PANEL_HEIGHT, "yuv420p"
        for picture in pictures:
            planes: Array = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())
