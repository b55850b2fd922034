"""A rosbag, in one file or several, as a recording."""

import shutil
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import zstandard

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Message
from drone_stack.core.topics import Topic
from drone_stack.messages.codec import decode
from drone_stack.recordings.bags import mcap_file, ros1_file, sqlite_file
from drone_stack.recordings.bags.choice import choose
from drone_stack.recordings.bags.metadata import read_metadata
from drone_stack.recordings.bags.storage import (
    MAX_RECORD_BYTES,
    ZSTD_MAGIC,
    Block,
    Channel,
    DamagedError,
    Entry,
    Storage,
    decompress,
    in_time_order,
)
from drone_stack.recordings.recording import Arrivals, Recording, Wanted

FORMATS: dict[bytes, type[Storage]] = {
    mcap_file.MAGIC: mcap_file.McapFile,
    ros1_file.MAGIC: ros1_file.Ros1File,
    sqlite_file.MAGIC: sqlite_file.SqliteFile,
}
UNSTAMPED_FROM_S = 1.0  # from then on, a header stamp of 0 means that nobody filled it in


class Bag(Recording):
    def __init__(
        self,
        path: Path,
        files: list[Path],
        camera: Topic[Frame],
        asked: Mapping[Topic[Any], str | None],
    ) -> None:
        super().__init__(path, camera)
        listed, self.in_ticks = read_metadata(files[0].parent)
        if not path.is_dir():
            listed, self.in_ticks = (), self.in_ticks and path.name in listed
        storages = {file: self._open(file) for file in files}
        self._storages = [storage for storage in storages.values() if storage]
        counts = sum((storage.counts for storage in self._storages), Counter[Channel]())
        if not self._storages:
            raise DroneStackError(f"{files[0]} is not a ROS 1 bag (2.0), MCAP or sqlite3 file")
        if not counts:
            whole = all(storage.cut_at_ns is None for storage in self._storages)
            why = "holds no messages" if whole else "is cut short or damaged before any message"
            raise DroneStackError(f"{path} {why}")
        try:
            self._choice = choose(counts.keys(), camera, asked)
        except DroneStackError as error:
            raise DroneStackError(f"{path}: {error}") from error
        self.topics = {*self._choice.channels, *self._choice.undecided}
        self._why_no_camera = self._choice.why_no_camera
        image = self._choice.channels.get(camera)
        self.frame_count = counts[image] if image else 0
        self._start_ns = min(b.first_ns for storage in self._storages for b in storage.blocks)

        for name in sorted(set(listed) - {file.name for file in files}):
            self.note(f"its part {name} is missing")
        for file, storage in storages.items():
            if storage is None or (storage.cut_at_ns is not None and not storage.blocks):
                self.note(f"nothing can be read from its part {file.name}")
            elif storage.cut_at_ns is not None:
                self.note(f"cut short at {self._elapsed(storage.cut_at_ns)}")

    def _elapsed(self, time_ns: int) -> str:
        return f"{(time_ns - self._start_ns) / 1e9:.1f} s"

    def _open(self, file: Path) -> Storage | None:
        if _starts_with(file, ZSTD_MAGIC):
            file = self._unpack(file)
        kinds = (kind for magic, kind in FORMATS.items() if _starts_with(file, magic))
        return next((kind(file) for kind in kinds), None)

    def _unpack(self, file: Path) -> Path:
        """rosbag2's whole-file compression allows no seeking, so it is undone on disk."""
        folder = Path(tempfile.mkdtemp(prefix="drone_stack_bag_"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        plain = folder / file.stem
        with file.open("rb") as packed, plain.open("wb") as out, suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(packed, out)  # damage shows as a short file
        return plain

    def _read(self, wanted: Wanted) -> Arrivals:
        readers: dict[Channel, list[Topic[Any]]] = defaultdict(list)
        for topic in sorted(wanted.topics, key=lambda topic: topic.name):
            if topic in self._choice.undecided:
                raise DroneStackError(f"{self.path}: {self._choice.undecided[topic]}")
            readers[self._choice.channels[topic]].append(topic)
        return self._decoded(dict(readers), wanted)

    def _decoded(self, readers: dict[Channel, list[Topic[Any]]], wanted: Wanted) -> Arrivals:
        storages = [storage for storage in self._storages if storage.counts.keys() & readers]
        blocks = [(block, storage) for storage in storages for block in storage.blocks]
        blocks.sort(key=lambda pair: pair[0].first_ns)
        entries = in_time_order((b.first_ns, self._entries(s, b, readers)) for b, s in blocks)
        seen, causes = set(), {}
        skipped: Counter[Topic[Any]] = Counter()
        for entry in entries:
            arrival = max(entry.time_ns, 0) / 10**9
            for topic in readers[entry.channel]:
                if not wanted.takes(topic, arrival):
                    continue
                try:
                    datum = _datum(topic, entry, arrival)
                except DroneStackError as error:
                    skipped[topic] += 1
                    causes[topic] = f"{entry.channel.topic} ({error})"
                    continue
                seen.add(topic)
                yield arrival, Message(topic, datum)
        if self.camera in wanted.topics - seen:
            cause = causes.get(self.camera, "it, as it is damaged")
            raise DroneStackError(f"{self.path}: no frame can be read from {cause}")
        for topic, count in skipped.items():
            self.note(f"left out {count} unusable messages of {causes[topic]}")

    def _entries(
        self, storage: Storage, block: Block, channels: Collection[Channel]
    ) -> Iterator[Entry]:
        try:
            yield from storage.read(block, channels)
        except DamagedError:
            if storage.cut_at_ns is None or block is not storage.blocks[-1]:
                self.note(f"a damaged stretch after {self._elapsed(block.first_ns)} was left out")


def _starts_with(file: Path, magic: bytes) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(magic)) == magic


def _datum(topic: Topic[Any], entry: Entry, arrival: float) -> Any:
    raw, channel = entry.raw, entry.channel
    if not channel.ros1 and raw.startswith(ZSTD_MAGIC):  # CDR itself starts with a zero
        try:
            stated = zstandard.frame_content_size(raw)
            raw = decompress("zstd", raw, stated if stated >= 0 else MAX_RECORD_BYTES)
        except (DamagedError, zstandard.ZstdError) as error:
            raise DroneStackError("its compression is damaged") from error
    datum = decode(topic, raw, arrival, channel.msgtype, channel.ros1)
    unstamped = datum.stamp == 0 and arrival >= UNSTAMPED_FROM_S
    return replace(datum, stamp=arrival) if unstamped else datum
