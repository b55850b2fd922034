import dataclasses

import mcap.writer
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from drone_stack.core import data, topics
from drone_stack.core.camera import Camera
from drone_stack.messages import codec
from drone_stack.messages.outgoing import typestore


def sample(topic, index):
    """A datum that carries its index, with pictures that do not compress."""
    stamp = 100 + index / 10
    if topic.kind is data.Frame:
        image = np.random.default_rng(index).integers(0, 256, (48, 64, 3), np.uint8)
        image[0, 0] = index % 256
        return data.Frame(stamp, image)
    if topic.kind is data.Calibration:
        return data.Calibration(stamp, Camera(64, 48, 50 + index, 50, 31.5, 23.5))
    return data.Odometry(stamp, np.full(3, float(index)), np.eye(3), np.zeros(3))


def write_ros1(path, entries, compression=None):
    store, writer = typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path.with_suffix(".bag"))
    writer.chunk_threshold = 40_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        links = {}
        for name, msgtype, time_ns, raw in entries:
            if name not in links:
                links[name] = writer.add_connection(name, msgtype, typestore=store)
            writer.write(links[name], time_ns, typestore().cdr_to_ros1(raw, msgtype))
    return writer.path


def write_ros2(path, entries, plugin, compression=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[plugin])
    if compression:
        mode = rosbag2.CompressionMode[compression]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        links = {}
        for name, msgtype, time_ns, raw in entries:
            if name not in links:
                links[name] = writer.add_connection(name, msgtype, typestore=typestore())
            writer.write(links[name], time_ns, raw)
    return path


def write_mcap(path, entries, encoding="cdr", compression="ZSTD", **options):
    path = path.with_suffix(".mcap")
    method = mcap.writer.CompressionType[compression]
    writer = mcap.writer.Writer(str(path), chunk_size=40_000, compression=method, **options)
    writer.start()
    links = {}
    for name, msgtype, time_ns, raw in entries:
        if encoding == "ros1":
            raw = bytes(typestore().cdr_to_ros1(raw, msgtype))
            msgtype = msgtype.replace("/msg/", "/")
        if name not in links:
            schema = writer.register_schema(msgtype, "", b"")
            links[name] = writer.register_channel(name, encoding, schema)
        writer.add_message(links[name], time_ns, raw, time_ns)
    writer.finish()
    return path


WRITERS = {
    "ros1": (write_ros1, {}),
    "ros1-bz2": (write_ros1, {"compression": "BZ2"}),
    "ros1-lz4": (write_ros1, {"compression": "LZ4"}),
    "db3": (write_ros2, {"plugin": "SQLITE3"}),
    "db3-file-zstd": (write_ros2, {"plugin": "SQLITE3", "compression": "FILE"}),
    "db3-message-zstd": (write_ros2, {"plugin": "SQLITE3", "compression": "MESSAGE"}),
    "mcap-folder": (write_ros2, {"plugin": "MCAP"}),
    "mcap-file-zstd": (write_ros2, {"plugin": "MCAP", "compression": "FILE"}),
    "mcap": (write_mcap, {}),
    "mcap-lz4": (write_mcap, {"compression": "LZ4"}),
    "mcap-unchunked": (write_mcap, {"use_chunking": False}),
    "mcap-no-statistics": (write_mcap, {"use_statistics": False}),
    "mcap-ros1": (write_mcap, {"encoding": "ros1"}),
}


def write_bag(path, kind="mcap", names=None, indices=range(30), stamp=None):
    """One topic after another, as converters write them, so that readers have to sort."""
    entries = []
    for name, topic in (
        names or {"/cam/image": topics.FRONT_IMAGE, "/vio": topics.ODOMETRY}
    ).items():
        for index in indices:
            datum = sample(topic, index)
            datum = datum if stamp is None else dataclasses.replace(datum, stamp=stamp)
            if name.endswith("/compressed"):
                msgtype, raw = codec.COMPRESSED_IMAGE, codec.encode_compressed(topic, datum)
            else:
                msgtype, raw = codec.message_type(topic), codec.encode(topic, datum)
            entries.append((name, msgtype, (1001 + index) * 10**8, raw))
    writer, options = WRITERS[kind]
    return writer(path, entries, **options)


@pytest.fixture(scope="session")
def make_bag():
    return write_bag


@pytest.fixture(scope="session", params=WRITERS)
def bag_kind(request):
    return request.param
