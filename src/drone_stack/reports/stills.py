"""What the drone saw at given moments: the very frames, which the video may have skipped."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import cv2

from drone_stack.core.data import Frame
from drone_stack.core.geometry import Array
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Recording, Wanted
from drone_stack.reports.panels import OVERLAYS, STALE_OVERLAY_S, fitted, panel

ROUNDING_S = 0.006  # of events' times
JPEG_QUALITY = 75

Moment = tuple[float, Topic[Frame]]  # a time on the recording's clock, and a camera


class _JustBefore(Wanted):
    def __init__(self, times: Sequence[float]) -> None:
        super().__init__({topic for camera, more in OVERLAYS.items() for topic in (camera, *more)})
        self._times = times

    def moments_after(self, arrival: float) -> Sequence[float]:
        first = bisect.bisect_left(self._times, arrival - ROUNDING_S)
        return self._times[first : bisect.bisect(self._times, arrival + STALE_OVERLAY_S)]

    def takes(self, topic: Topic[Any], arrival: float) -> bool:
        return topic in self.topics and bool(self.moments_after(arrival))


def make_stills(recording: Recording, moments: Sequence[Moment]) -> Mapping[Moment, bytes]:
    """A JPEG for each moment at which its camera had a fresh frame."""
    if not moments:
        return {}
    wanted = _JustBefore(sorted({time for time, _ in moments}))
    wanted.topics &= recording.topics
    seen: dict[float, dict[Topic[Frame], Frame]] = defaultdict(dict)
    for arrival, (topic, frame) in recording.select(wanted):
        for time in wanted.moments_after(arrival):
            seen[time][topic] = frame if frame.image.ndim == 2 else fitted(frame)
    return {
        (time, camera): _jpeg(panel(camera, seen[time]))
        for time, camera in moments
        if camera in seen[time]
    }


def _jpeg(image: Array) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    return cv2.imencode(".jpg", image[..., ::-1], options)[1].tobytes()
