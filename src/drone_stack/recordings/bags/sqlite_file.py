"""A ROS 2 `.db3` file."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from drone_stack.recordings.bags.storage import Block, Channel, DamagedError, Entry, Storage

MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._channels: dict[int, Channel] = {}
        self._survey(self._found(), cut=False)

    def read(self, block: Block, channels: Collection[Channel]) -> Iterator[Entry]:
        ids = ",".join(str(int(key)) for key, value in self._channels.items() if value in channels)
        query = (
            "SELECT timestamp, topic_id, data FROM messages "
            f"WHERE id >= ? AND id < ? AND topic_id IN ({ids}) ORDER BY id"
        )
        for time_ns, topic, raw in self._rows(query, block.begin, block.end):
            if not isinstance(raw, bytes) or not isinstance(time_ns, int):
                raise DamagedError
            yield Entry(time_ns, self._channels[topic], raw)

    def _found(self) -> Iterator[tuple[int, int, int, Channel, int]]:
        for key, name, msgtype in self._rows("SELECT id, name, type FROM topics"):
            self._channels[key] = Channel.of(str(name), str(msgtype), ros1=False)
        query = "SELECT id, length(data), topic_id, timestamp FROM messages ORDER BY id"
        for row, size, topic, time_ns in self._rows(query):
            if topic not in self._channels or size is None or not isinstance(time_ns, int):
                raise DamagedError
            yield row, row + 1, size, self._channels[topic], time_ns

    def _rows(self, query: str, *parameters: int) -> Iterator[Any]:
        # A crashed recorder leaves its last messages in a log, which `immutable` would ignore.
        has_log = self.path.with_name(f"{self.path.name}-wal").exists()
        uri = f"{self.path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as database:
                database.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
                yield from database.execute(query, parameters)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise DamagedError from error
