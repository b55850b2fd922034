"""What every kind of recording offers."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drone_stack.core.data import Calibration, Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import INFO_OF, Topic

if TYPE_CHECKING:
    from drone_stack.recordings.undistortion import Undistortion

Arrivals = Iterator[tuple[float, Message]]  # each with its arrival time in seconds


class NamedFrame(NamedTuple):
    name: str | int  # a photo's file name, or else the frame's index
    frame: Frame


class Wanted:
    """What a reader is asked for. It asks before decoding, as that is the cost of reading."""

    def __init__(self, topics: set[Topic[Any]], frame_period_s: float = 0.0) -> None:
        self.topics = topics
        self._period_s = frame_period_s
        self._last_period: dict[Topic[Any], int] = {}

    def takes(self, topic: Topic[Any], arrival: float) -> bool:
        if topic.kind is Frame and self._period_s:
            period = period_index(arrival, self._period_s)
            if self._last_period.get(topic) == period:
                return False
            self._last_period[topic] = period
        return topic in self.topics


def period_index(time: float, period_s: float) -> int:
    return math.floor(time / period_s + 1e-3)  # or rounding would put 0.6 s before 3 x 0.2 s


class Recording(ABC):
    """Holds no open file: each call of `frames` or `messages` streams from the start."""

    usual_fov_deg = 70.0  # across, where it holds no calibration
    is_sequence = True  # False for photos, which have no times and may be unrelated
    in_ticks = False  # True where our recorder logged each tick's messages at that tick's time

    def __init__(self, path: Path, camera: Topic[Frame]) -> None:
        self.path = path
        self.camera = camera  # the topic that the chosen camera comes as
        self.topics: set[Topic[Any]] = {camera}
        self.frame_count: int | None = None
        self.notices: list[str] = []  # what is amiss; some of it shows only during reading
        self._why_no_camera = "it holds no camera images"
        self._undistortion: Undistortion | None = None

    def require_camera(self) -> None:
        if self.camera not in self.topics:
            raise DroneStackError(f"{self.path}: {self._why_no_camera}")

    def calibrate(self, file: Path) -> None:
        """From now on frames come without distortion, and with intrinsics in place of its own."""
        from drone_stack.recordings.undistortion import Undistortion, calibration_for

        height, width = next(self.frames()).frame.image.shape[:2]
        self._undistortion = Undistortion(calibration_for(file, width, height))
        self.topics.add(INFO_OF[self.camera])

    def frames(self) -> Iterator[NamedFrame]:
        messages = self.messages([self.camera])
        return (NamedFrame(self.frame_name(i), m.datum) for i, (_, m) in enumerate(messages))

    def messages(
        self, topics: Iterable[Topic[Any]] | None = None, frame_period_s: float = 0.0
    ) -> Arrivals:
        """In order of arrival, with at most one frame of a topic in each `frame_period_s`.

        Topics that the recording lacks are left out, but asking for a missing camera is an error.
        """
        return self.select(Wanted(set(self.topics if topics is None else topics), frame_period_s))

    def select(self, wanted: Wanted) -> Arrivals:
        """`messages`, for a caller with its own rule for what is worth decoding."""
        if self.camera in wanted.topics:
            self.require_camera()
        wanted.topics = wanted.topics & self.topics
        if self._undistortion is None:
            return self._read(wanted)
        return self._undistorted(wanted, self._undistortion)

    def frame_name(self, index: int) -> str | int:
        return index

    def note(self, notice: str) -> None:
        """Keep `notice`, and say it once on standard error."""
        if notice not in self.notices:
            self.notices.append(notice)
            logging.getLogger(__name__).warning("%s: %s", self.path, notice)

    def _undistorted(self, wanted: Wanted, ideal: "Undistortion") -> Arrivals:
        info = INFO_OF[self.camera]
        with_info, wanted.topics = info in wanted.topics, wanted.topics - {info}
        for arrival, (topic, datum) in self._read(wanted):
            if topic is self.camera:
                if with_info:
                    yield arrival, Message(info, Calibration(datum.stamp, ideal.camera))
                datum = Frame(datum.stamp, ideal(datum.image))
            yield arrival, Message(topic, datum)

    @abstractmethod
    def _read(self, wanted: Wanted) -> Arrivals: ...
