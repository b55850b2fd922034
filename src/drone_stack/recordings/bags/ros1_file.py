"""A ROS 1 bag file, format 2.0."""

import io
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from drone_stack.recordings.bags.storage import (
    MAX_RECORD_BYTES,
    Block,
    Channel,
    DamagedError,
    Entry,
    Storage,
    decompress,
)

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CHUNK_INFO, CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
LENGTH = struct.Struct("<I")
PAIR = struct.Struct("<II")
PARSE_ERRORS = (struct.error, KeyError, ValueError, OverflowError)

Fields = dict[bytes, bytes]


class Ros1File(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._channels: dict[int, Channel] = {}
        size = path.stat().st_size
        with path.open("rb") as file:
            try:
                self._read_index(file)
            except (DamagedError, *PARSE_ERRORS, OSError):
                self.counts.clear()
                self.blocks.clear()
                found = self._entries(file, len(MAGIC), size)
                self._survey(((*span, len(e.raw), e.channel, e.time_ns) for span, e in found), True)

    def read(self, block: Block, channels: Collection[Channel]) -> Iterator[Entry]:
        with self.path.open("rb") as file:
            for _, entry in self._entries(file, block.begin, block.end):
                if entry.channel in channels:
                    yield entry

    def _read_index(self, file: IO[bytes]) -> None:
        file.seek(len(MAGIC))
        header, _, _ = _record(file)
        index_position = _integer(header[b"index_pos"])
        if index_position == 0:  # it is filled in on closing
            raise DamagedError
        file.seek(index_position)
        for _ in range(_integer(header[b"conn_count"]) + _integer(header[b"chunk_count"])):
            fields, body, whole = _record(file)
            if not whole:
                raise DamagedError
            if fields[b"op"] == CONNECTION:
                self._add_channel(fields, body)
            elif fields[b"op"] == CHUNK_INFO:
                begin = _integer(fields[b"chunk_pos"])
                self.blocks.append(Block(_nanoseconds(fields[b"start_time"]), begin, begin + 1))
                for connection, count in PAIR.iter_unpack(body):
                    self.counts[self._channels[connection]] += count

    def _add_channel(self, fields: Fields, body: bytes) -> None:
        channel = Channel.of(fields[b"topic"].decode(), _fields(body)[b"type"].decode(), True)
        self._channels[_integer(fields[b"conn"])] = channel

    def _entries(
        self, file: IO[bytes], begin: int, end: int, in_chunk: bool = False
    ) -> Iterator[tuple[tuple[int, int], Entry]]:
        """Each message of the records that start before `end`, with its outermost one's span.

        A chunk that was never finished states a length of 0, so its records follow as outer ones.
        """
        try:
            file.seek(begin)
            while begin < end:
                fields, body, whole = _record(file)
                span = (begin, file.tell())
                if fields[b"op"] == CHUNK and body and not in_chunk:
                    method, size = fields[b"compression"].decode(), _integer(fields[b"size"])
                    content = decompress(method, body, size)
                    for _, entry in self._entries(io.BytesIO(content), 0, len(content), True):
                        yield span, entry
                    whole = len(content) == size
                if not whole:
                    raise DamagedError
                if fields[b"op"] == MESSAGE:
                    channel = self._channels[_integer(fields[b"conn"])]
                    yield span, Entry(_nanoseconds(fields[b"time"]), channel, body)
                elif fields[b"op"] == CONNECTION:
                    self._add_channel(fields, body)
                begin = span[1]
        except PARSE_ERRORS as error:
            raise DamagedError from error


def _record(file: IO[bytes]) -> tuple[Fields, bytes, bool]:
    """A record's header and body, and whether all of the body was there."""
    fields = _fields(file.read(_length(file)))
    length = _length(file)
    body = file.read(length)
    return fields, body, len(body) == length


def _length(file: IO[bytes]) -> int:
    (length,) = LENGTH.unpack(file.read(LENGTH.size))
    if length > MAX_RECORD_BYTES:
        raise DamagedError
    return int(length)


def _fields(header: bytes) -> Fields:
    fields, position = {}, 0
    while position < len(header):
        end = position + LENGTH.size + LENGTH.unpack_from(header, position)[0]
        name, value = header[position + LENGTH.size : end].split(b"=", 1)
        fields[name], position = value, end
    return fields


def _integer(raw: bytes) -> int:
    return int.from_bytes(raw, "little")


def _nanoseconds(raw: bytes) -> int:
    seconds, nanoseconds = PAIR.unpack(raw)
    return int(seconds * 10**9 + nanoseconds)
