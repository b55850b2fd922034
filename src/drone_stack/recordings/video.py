"""A video file as a recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.messages.pixels import MAX_PIXELS
from drone_stack.recordings.recording import Arrivals, Recording, Wanted

# Playlists are left out: they would open other files and addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,h264,hevc,mjpeg,yuv4mpegpipe"
FALLBACK_RATE_HZ = 30
CUT_SHORT_BY_S = 0.5  # ending this long before the stated duration is worth a notice


class Video(Recording):
    """Stamps count from the first frame. A phone's rotation tag is applied."""

    def __init__(self, path: Path, camera: Topic[Frame]) -> None:
        super().__init__(path, camera)
        with self._open() as stream:
            self.frame_count = stream.frames or None

    @contextmanager
    def _open(self) -> Iterator[Any]:
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        try:
            container = av.open(str(self.path.resolve()), options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise DroneStackError(
                f"{self.path} is not a readable video: it is another kind of file, damaged, "
                "or was cut short before its index was written"
            ) from error
        with container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise DroneStackError(f"{self.path} holds no video that can be decoded")
            if stream.width * stream.height > MAX_PIXELS:
                raise DroneStackError(f"{self.path} has over {MAX_PIXELS:,} pixels a frame")
            yield stream

    def _read(self, wanted: Wanted) -> Arrivals:
        if not wanted.topics:
            return
        with self._open() as stream:
            period = 1 / float(stream.guessed_rate or FALLBACK_RATE_HZ)
            origin, stamp = None, -period
            for picture in self._pictures(stream):
                time = picture.time
                origin = time if origin is None else origin
                # Raw streams have no times, and joined ones start again.
                timed = time is not None and time - origin > stamp
                stamp = time - origin if timed else stamp + period
                if not wanted.takes(self.camera, stamp):
                    continue
                image = np.rot90(picture.to_ndarray(format="rgb24"), round(picture.rotation / 90))
                yield stamp, Message(self.camera, Frame(stamp, np.ascontiguousarray(image)))
            if stamp < 0:
                raise DroneStackError(f"{self.path} is cut short or damaged: no frame decodes")
            stated = _stated_duration_s(stream, period)
            if stamp + period < stated - CUT_SHORT_BY_S:
                self.note(f"cut short at {stamp:.1f} s of {stated:.1f} s")

    def _pictures(self, stream: Any) -> Iterator[Any]:
        try:
            for packet in stream.container.demux(stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.note("damaged frames were left out")
        except av.FFmpegError:
            self.note("the rest of the video is damaged")


def _stated_duration_s(stream: Any, period: float) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return float(stream.frames * period or (stream.container.duration or 0) / av.time_base)
