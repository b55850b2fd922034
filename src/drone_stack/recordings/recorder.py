"""The stage that leaves a rosbag."""

import logging
import math
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from drone_stack.core.data import Frame, Request
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import DOWN_IMAGE, LANDING_MASK, MISSION_STATE, VEHICLE_STATUS, Topic
from drone_stack.messages import codec
from drone_stack.messages.outgoing import nanoseconds, typestore
from drone_stack.recordings.bags.metadata import FORMAT_KEY, FORMAT_VERSION, write_metadata
from drone_stack.recordings.bags.writer import BagWriter

STORAGE_FILE = "flight_0.mcap"
FLUSH_PERIOD_S = 0.5
IDLE_AFTER_S = 60.0  # of waiting on the ground, after which nothing is recorded until it ends
CHUNK_BYTES = 2**23  # reached only between rare flushes
RESERVE_BYTES = 64_000_000  # left free for the bag's index, the summary and the report

# Keep the last 1, reliably, for late subscribers: in rmw's numbering. Zero times are defaults.
LATCHED_QOS = {
    **{"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1},
    **{key: {"sec": 0, "nsec": 0} for key in ("deadline", "lifespan", "liveliness_lease_duration")},
    "avoid_ros_namespace_conventions": False,
}


class Recorder(Stage):
    """Writes `topics` to an MCAP rosbag in `folder`, logged at their arrival.

    A disk that fills or fails ends the recording, never the flight: `failure` then says why.
    With `exact`, the frames that stages read are kept without loss.
    """

    def __init__(
        self,
        folder: Path,
        topics: Sequence[Topic[Any]],
        exact: bool = False,
        flush_period_s: float = FLUSH_PERIOD_S,
    ) -> None:
        self._exact, self._flush_period_s = exact, flush_period_s
        self.inputs = tuple(topic for topic in dict.fromkeys(topics) if topic.kind is not Request)
        self.failure: str | None = None
        self._path = folder / STORAGE_FILE
        if self._path.exists():
            raise DroneStackError(f"{folder} already holds a recording")
        folder.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("xb")
        self._writer = BagWriter(self._file, folder, CHUNK_BYTES)
        self._writer.start(profile="ros2")
        self._writer.add_metadata("drone_stack", {FORMAT_KEY: str(FORMAT_VERSION)})
        self._schemas: dict[str, int] = {}
        self._descriptions = {topic: _describe(topic) for topic in self.inputs}
        self._channels = {topic: self._register(topic) for topic in self.inputs}
        self._counts: Counter[Topic[Any]] = Counter()
        self._first_ns = self._last_ns = 0
        self._flushed_at, self._busy_at = -math.inf, math.inf
        self._syncer = ThreadPoolExecutor(1)  # a memory card can take a second to answer
        self._sync: Future[None] | None = None
        with suppress(OSError):  # the first flush meets the same fault, and reports it
            self._write_metadata()

    def step(self, now: float, inbox: Inbox) -> Iterable[Message]:
        if self._file.closed or self._idle(now, inbox):
            return ()
        arrived = [Message(topic, datum) for topic in self.inputs for datum in inbox.new(topic)]
        arrived.sort(key=lambda message: (message.datum.stamp, message.topic.kind is Frame))
        try:
            for topic, datum in arrived:
                # For most of a flight nothing looks down, and so no mask comes.
                was_read = topic is not DOWN_IMAGE or bool(inbox.new(LANDING_MASK))
                self._write(topic, datum, nanoseconds(now), self._exact and was_read)
            if abs(now - self._flushed_at) >= self._flush_period_s:
                self._flushed_at = now
                self._flush()
        except OSError as error:
            self._fail(error)
            self.close()
        return ()

    def close(self) -> None:
        if self._file.closed:
            return
        self._syncer.shutdown()
        try:
            with self._file:
                self._writer.finish()
                self._file.flush()
                os.fsync(self._file.fileno())  # the battery is often pulled next
            self._write_metadata()
        except OSError as error:
            self._fail(error)

    def _idle(self, now: float, inbox: Inbox) -> bool:
        """A drone that is switched on at boot may wait for days."""
        statuses = [inbox.latest(topic) for topic in (MISSION_STATE, VEHICLE_STATUS)]
        waiting = [status and status.state for status in statuses] == ["waiting", "landed"]
        self._busy_at = min(self._busy_at, now) if waiting else now
        return now - self._busy_at > IDLE_AFTER_S

    def _register(self, topic: Topic[Any]) -> int:
        description = self._descriptions[topic]
        msgtype = description["type"]
        if msgtype not in self._schemas:
            definition = typestore().generate_msgdef(msgtype, ros_version=2)[0].encode()
            self._schemas[msgtype] = self._writer.register_schema(msgtype, "ros2msg", definition)
        metadata = {
            "offered_qos_profiles": description["offered_qos_profiles"],
            "topic_type_hash": description["type_description_hash"],
        }
        schema = self._schemas[msgtype]
        return self._writer.register_channel(description["name"], "cdr", schema, metadata)

    def _write(self, topic: Topic[Any], datum: Any, arrival_ns: int, exact: bool) -> None:
        if topic.kind is Frame:
            raw = codec.encode_compressed(topic, datum, exact)
        else:
            raw = codec.encode(topic, datum)
        self._writer.add_message(self._channels[topic], arrival_ns, raw, nanoseconds(datum.stamp))
        self._first_ns = min(self._first_ns, arrival_ns) if self._counts else arrival_ns
        self._last_ns = max(self._last_ns, arrival_ns)
        self._counts[topic] += 1

    def _flush(self) -> None:
        self._writer.flush()
        if shutil.disk_usage(self._path.parent).free < RESERVE_BYTES:
            raise OSError("the disk is nearly full")
        if self._sync is None or self._sync.done():
            if self._sync:
                self._sync.result()  # a failing card may show only here
            self._sync = self._syncer.submit(os.fsync, self._file.fileno())

    def _write_metadata(self) -> None:
        topics = [(self._descriptions[topic], self._counts[topic]) for topic in self.inputs]
        write_metadata(self._path, topics, self._first_ns, self._last_ns)

    def _fail(self, error: OSError) -> None:
        if self.failure is None:
            elapsed = (self._last_ns - self._first_ns) / 1e9
            self.failure = f"recording stopped at {elapsed:.1f} s: {error.strerror or error}"
            logging.getLogger(__name__).warning("%s: %s", self._path.parent, self.failure)


def _describe(topic: Topic[Any]) -> dict[str, str]:
    """rosbag2's description of a topic."""
    name, msgtype = "/" + topic.name.lstrip("/"), codec.message_type(topic)
    if topic.kind is Frame:
        name, msgtype = name + codec.COMPRESSED_SUFFIX, codec.COMPRESSED_IMAGE
    return {
        "name": name,
        "type": msgtype,
        "serialization_format": "cdr",
        "offered_qos_profiles": yaml.safe_dump([LATCHED_QOS]) if topic.latched else "",
        "type_description_hash": typestore().hash_rihs01(msgtype),
    }
