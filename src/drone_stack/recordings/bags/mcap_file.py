"""An MCAP file, holding ROS 2 or ROS 1 messages."""

import io
import struct
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from drone_stack.recordings.bags.storage import (
    MAX_RECORD_BYTES,
    Block,
    Channel,
    DamagedError,
    Entry,
    Storage,
    decompress,
)

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode, length
MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
CHUNK = struct.Struct("<16xQII")  # unpacked size, CRC, length of the compression's name
CHUNK_INDEX = struct.Struct("<Q8xQQ")  # first log time, the chunk's offset and length
FOOTER = struct.Struct("<9xQ20x")  # where the summary starts, or 0; with the closing magic
PARSE_ERRORS = (McapError, struct.error, ValueError, OverflowError)


class McapFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._types: dict[int, str] = {}
        self._channels: dict[int, Channel] = {}
        with path.open("rb") as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(size - len(MAGIC))
            closed = size > len(MAGIC) and file.read() == MAGIC
            if not (closed and self._read_summary(file, size)):
                found = self._entries(file, len(MAGIC), size)
                self._survey(
                    ((*span, len(e.raw), e.channel, e.time_ns) for span, e in found), not closed
                )

    def read(self, block: Block, channels: Collection[Channel]) -> Iterator[Entry]:
        with self.path.open("rb") as file:
            for _, entry in self._entries(file, block.begin, block.end):
                if entry.channel in channels:
                    yield entry

    def _read_summary(self, file: IO[bytes], size: int) -> bool:
        """A record at a time: hours of flight have an index of many megabytes."""
        counts: dict[int, int] = {}
        try:
            end = file.seek(size - FOOTER.size)
            (begin,) = FOOTER.unpack(file.read())
            for opcode, body, _ in _records(file, begin or end, end):
                if opcode == Opcode.CHUNK_INDEX:
                    first_ns, offset, length = CHUNK_INDEX.unpack_from(body)
                    self.blocks.append(Block(first_ns, offset, offset + length))
                elif opcode == Opcode.STATISTICS:
                    counts = records.Statistics.read(_stream(body)).channel_message_counts
                else:
                    self._declare(opcode, body)
            self.counts.update(dict.fromkeys(self._channels.values(), 0))
            for number, count in counts.items():
                self.counts[self._channels[number]] += count
        except (*PARSE_ERRORS, OSError, KeyError, DamagedError):
            self.counts.clear()
        if not (self.blocks and self._types and self.counts.total()):  # each is optional
            self.blocks.clear()
            self.counts.clear()
        return bool(self.blocks)

    def _declare(self, opcode: int, body: bytes) -> None:
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_stream(body))
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            record = records.Channel.read(_stream(body))
            encoding = record.message_encoding
            msgtype = self._types.get(record.schema_id, "") if encoding in ("cdr", "ros1") else ""
            self._channels[record.id] = Channel.of(record.topic, msgtype, encoding == "ros1")

    def _entries(
        self, file: IO[bytes], begin: int, end: int, in_chunk: bool = False
    ) -> Iterator[tuple[tuple[int, int], Entry]]:
        """Each message, with the span of the outermost record that holds it."""
        try:
            for opcode, body, span in _records(file, begin, end):
                if opcode == Opcode.DATA_END:
                    return
                if opcode == Opcode.CHUNK and not in_chunk:
                    content = _unpack_chunk(body)
                    for _, entry in self._entries(io.BytesIO(content), 0, len(content), True):
                        yield span, entry
                if RECORD.size + len(body) < span[1] - span[0]:
                    raise DamagedError
                if opcode == Opcode.MESSAGE:
                    channel, time_ns = MESSAGE.unpack_from(body)
                    yield span, Entry(time_ns, self._channels[channel], body[MESSAGE.size :])
                else:
                    self._declare(opcode, body)
        except (*PARSE_ERRORS, KeyError) as error:
            raise DamagedError from error


def _records(file: IO[bytes], begin: int, end: int) -> Iterator[tuple[int, bytes, tuple[int, int]]]:
    """Each one's opcode, body and span. The body is shorter than its span if the file is cut."""
    file.seek(begin)
    while begin < end:
        opcode, length = RECORD.unpack(file.read(RECORD.size))
        if opcode == 0 or length > MAX_RECORD_BYTES:  # power loss can leave zeros
            raise DamagedError
        span = begin, begin + RECORD.size + length
        yield opcode, file.read(length), span
        begin = span[1]


def _stream(body: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))


def _unpack_chunk(body: bytes) -> bytes:
    size, crc, name_length = CHUNK.unpack_from(body)
    name_end = CHUNK.size + name_length
    (packed_length,) = struct.unpack_from("<Q", body, name_end)
    packed = body[name_end + 8 :][:packed_length]
    content = decompress(body[CHUNK.size : name_end].decode(), packed, size)
    if len(packed) == packed_length and (
        len(content) < size or crc not in (0, zlib.crc32(content))
    ):
        raise DamagedError
    return content
