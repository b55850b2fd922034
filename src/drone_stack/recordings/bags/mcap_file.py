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
from mcap.reader import SeekingReader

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
            if not (closed and self._read_summary(file)):
                found = self._entries(file, len(MAGIC), size)
                self._survey(
                    ((*span, len(e.raw), e.channel, e.time_ns) for span, e in found), not closed
                )

    def read(self, block: Block, channels: Collection[Channel]) -> Iterator[Entry]:
        with self.path.open("rb") as file:
            for _, entry in self._entries(file, block.begin, block.end):
                if entry.channel in channels:
                    yield entry

    def _read_summary(self, file: IO[bytes]) -> bool:
        file.seek(0)
        try:
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        except (*PARSE_ERRORS, OSError):
            return False
        if not (summary and summary.chunk_indexes and summary.statistics and summary.schemas):
            return False
        self._types = {schema.id: schema.name for schema in summary.schemas.values()}
        for record in summary.channels.values():
            self._add_channel(record)
            count = summary.statistics.channel_message_counts.get(record.id, 0)
            self.counts[self._channels[record.id]] += count
        for chunk in summary.chunk_indexes:
            begin = chunk.chunk_start_offset
            self.blocks.append(Block(chunk.message_start_time, begin, begin + chunk.chunk_length))
        if not self.counts.total():  # the counts are optional
            self.blocks.clear()
        return bool(self.blocks)

    def _add_channel(self, record: records.Channel) -> None:
        encoding = record.message_encoding
        msgtype = self._types.get(record.schema_id, "") if encoding in ("cdr", "ros1") else ""
        self._channels[record.id] = Channel.of(record.topic, msgtype, encoding == "ros1")

    def _entries(
        self, file: IO[bytes], begin: int, end: int, in_chunk: bool = False
    ) -> Iterator[tuple[tuple[int, int], Entry]]:
        """Each message, with the span of the outermost record that holds it."""
        try:
            file.seek(begin)
            while begin < end:
                opcode, length = RECORD.unpack(file.read(RECORD.size))
                if opcode == Opcode.DATA_END:
                    return
                if opcode == 0 or length > MAX_RECORD_BYTES:  # power loss can leave zeros
                    raise DamagedError
                body, span = file.read(length), (begin, begin + RECORD.size + length)
                if opcode == Opcode.CHUNK and not in_chunk:
                    content = _unpack_chunk(body)
                    for _, entry in self._entries(io.BytesIO(content), 0, len(content), True):
                        yield span, entry
                if len(body) < length:
                    raise DamagedError
                if opcode == Opcode.MESSAGE:
                    channel, time_ns = MESSAGE.unpack_from(body)
                    yield span, Entry(time_ns, self._channels[channel], body[MESSAGE.size :])
                elif opcode == Opcode.SCHEMA:
                    schema = records.Schema.read(ReadDataStream(io.BytesIO(body)))
                    self._types[schema.id] = schema.name
                elif opcode == Opcode.CHANNEL:
                    self._add_channel(records.Channel.read(ReadDataStream(io.BytesIO(body))))
                begin = span[1]
        except (*PARSE_ERRORS, KeyError) as error:
            raise DamagedError from error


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
