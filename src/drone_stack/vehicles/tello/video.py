"""H.264 datagrams in, the newest picture out."""

import threading
from collections import deque
from typing import NamedTuple

import av
from av.video.reformatter import VideoReformatter

from drone_stack.core.geometry import Array

FULL_DATAGRAM = 1460  # a shorter one ends a frame
START_CODE = b"\0\0\0\1"
SEQUENCE_HEADER = 7  # the kind of unit that announces a keyframe
MAX_UNIT_BYTES = 500_000
MAX_BACKLOG = 90
DOWN_WIDTH = 320  # only its size tells which camera a frame is from


class Picture(NamedTuple):
    arrived: float
    frame: av.VideoFrame


class Decoder:
    """One camera's frames, from its first whole keyframe on.

    After that, damaged frames are concealed and given too. At 2% loss one frame in seven is hit,
    and to wait for a keyframe each time would leave the drone blind for most of its flight.
    """

    def __init__(self, camera: str) -> None:
        self.camera = camera
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1  # each further thread holds a frame back
        # Patch holes from the frame before. Otherwise a damaged keyframe smears for a second.
        self._codec.options = {"ec": "guess_mvs+deblock+favor_inter"}
        self._begun = False
        self.frames = self.damaged = 0

    def decode(self, unit: bytes) -> av.VideoFrame | None:
        try:
            frames = self._codec.decode(av.Packet(unit))
        except av.FFmpegError:  # a header by itself, or a frame that is past repair
            return None
        for frame in frames[-1:]:
            ours = (frame.width == DOWN_WIDTH) == (self.camera == "down")
            self._begun = ours and (self._begun or (frame.key_frame and not frame.is_corrupt))
            self.frames += ours
            self.damaged += ours and frame.is_corrupt
        return frames[-1] if frames and self._begun else None


class Video:
    """Decodes every frame, as H.264 requires, on a thread of its own."""

    def __init__(self) -> None:
        self.decoder = Decoder("front")
        self._unit, self._unit_arrived = bytearray(), 0.0
        self._backlog: deque[tuple[float, bytes]] = deque(maxlen=MAX_BACKLOG)
        self._newest: Picture | None = None
        self._changed = threading.Condition()
        self._closing = False
        self._reformatter = VideoReformatter()
        self._thread = threading.Thread(target=self._decode, daemon=True)
        self._thread.start()

    def hear(self, stamp: float, datagram: bytes) -> None:
        if datagram.startswith(START_CODE):
            self._end_unit()  # if its last datagram was lost
            self._unit_arrived = stamp
        elif not self._unit:  # its first was
            return
        self._unit += datagram
        if len(datagram) < FULL_DATAGRAM or len(self._unit) > MAX_UNIT_BYTES:
            self._end_unit()

    def look(self, camera: str) -> None:
        """A new decoder, since the old one would read this camera's data by the other's header."""
        with self._changed:
            self.decoder, self._newest = Decoder(camera), None

    def take(self) -> Picture | None:
        """The newest picture, once."""
        with self._changed:
            newest, self._newest = self._newest, None
        return newest

    def pixels(self, frame: av.VideoFrame, width: int) -> Array:
        """RGB, shrunk and converted in one pass."""
        height = round(frame.height * width / frame.width)
        return self._reformatter.reformat(
            frame, width, height, "rgb24", interpolation="AREA", threads=1
        ).to_ndarray()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _end_unit(self) -> None:
        unit, self._unit = bytes(self._unit), bytearray()
        if len(unit) <= len(START_CODE):
            return
        with self._changed:
            if unit[len(START_CODE)] & 0x1F == SEQUENCE_HEADER:
                self._backlog.clear()  # a slow computer catches up at each keyframe
            self._backlog.append((self._unit_arrived, unit))
            self._changed.notify()

    def _decode(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog or self._closing)
                if self._closing:
                    return
                (arrived, unit), decoder = self._backlog.popleft(), self.decoder
            frame = decoder.decode(unit)
            with self._changed:
                if frame is not None and decoder is self.decoder:
                    self._newest = Picture(arrived, frame)
