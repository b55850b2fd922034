"""What the three storage formats share: a file is a list of blocks, merged by time as read.

The `rosbags` and `mcap` readers refuse a file without its closing index, which is what a crash
leaves. Here a missing index is rebuilt by one pass over the file.
"""

import bz2
import heapq
import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import zstandard

BLOCK_BYTES = 2**20
MAX_RECORD_BYTES = 2**29
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class DamagedError(Exception):
    """A file stops making sense here."""


class Channel(NamedTuple):
    topic: str  # with a leading slash
    msgtype: str  # spelt as in ROS 2
    ros1: bool

    @classmethod
    def of(cls, topic: str, msgtype: str, ros1: bool) -> "Channel":
        package, _, name = msgtype.replace("/msg/", "/").partition("/")
        return cls("/" + topic.lstrip("/"), f"{package}/msg/{name}", ros1)


class Entry(NamedTuple):
    time_ns: int
    channel: Channel
    raw: bytes


class Block(NamedTuple):
    """About a megabyte of a file: from `begin` up to `end`, in bytes or rows."""

    first_ns: int
    begin: int
    end: int


class Storage(ABC):
    """One file of a bag."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.blocks: list[Block] = []
        self.counts: Counter[Channel] = Counter()
        self.cut_at_ns: int | None = None  # the last time in a file that was never closed

    @abstractmethod
    def read(self, block: Block, channels: Collection[Channel]) -> Iterator[Entry]:
        """Raises DamagedError after the last entry that can be had."""

    def _survey(self, found: Iterable[tuple[int, int, int, Channel, int]], cut: bool) -> None:
        """Build the index from each message's record (begin, end), size, channel and time."""
        last_ns, filled = 0, BLOCK_BYTES
        try:
            for begin, end, size, channel, time_ns in found:
                if filled >= BLOCK_BYTES and (not self.blocks or begin >= self.blocks[-1].end):
                    self.blocks.append(Block(time_ns, begin, end))
                    filled = 0
                block = self.blocks[-1]
                self.blocks[-1] = Block(min(block.first_ns, time_ns), block.begin, end)
                self.counts[channel] += 1
                last_ns, filled = max(last_ns, time_ns), filled + size
        except DamagedError:
            cut = True
        self.cut_at_ns = last_ns if cut else None


def decompress(method: str, packed: bytes, size: int) -> bytes:
    """At most `size` bytes: as many as there are, if `packed` is cut short."""
    if size > MAX_RECORD_BYTES:
        raise DamagedError
    try:
        if method == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(packed).read(size)
        if method == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(packed, size))
        if method == "bz2":
            return bz2.BZ2Decompressor().decompress(packed, size)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamagedError from error
    if method not in ("", "none"):
        raise DamagedError
    return packed


def in_time_order(blocks: Iterable[tuple[int, Iterable[Entry]]]) -> Iterator[Entry]:
    """Merge blocks, given by their first times in order. Only those that overlap are held."""
    waiting: list[tuple[int, int, Entry]] = []
    tie_break = itertools.count()
    for first_ns, entries in itertools.chain(blocks, [(math.inf, ())]):
        while waiting and waiting[0][0] <= first_ns:
            yield heapq.heappop(waiting)[2]
        for entry in entries:
            heapq.heappush(waiting, (entry.time_ns, next(tie_break), entry))
