import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import Writer

from drone_stack.cli.main import main
from drone_stack.core import data, topics
from drone_stack.core.geometry import rotation
from drone_stack.messages import codec

START_S = 1_700_000_000.0


@dataclass
class Result:
    status: int
    errors: str
    out: Path
    scores: dict

    @property
    def rows(self):
        with (self.out / "frames.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def replay(tmp_path, capsys):
    def run(source, *options, out="out"):
        with pytest.raises(SystemExit) as stopped:
            main(["replay", *map(str, [source, *options, "--out", tmp_path / out, "--json"])])
        printed = capsys.readouterr()
        scores = json.loads(printed.out) if printed.out else {}
        return Result(stopped.value.code, printed.err, tmp_path / out, scores)

    return run


def noise(seed, stamp=0.0):
    return data.Frame(stamp, np.random.default_rng(seed).integers(0, 256, (24, 32, 3), np.uint8))


def write_bag(path, entries):
    """Each entry is a topic's name, its arrival, and our topic and datum or a type and bytes."""
    writer, channels = Writer(str(path)), {}
    writer.start()
    for name, arrival, kind, content in entries:
        if not isinstance(kind, str):
            kind, content = codec.message_type(kind), codec.encode(kind, content)
        if name not in channels:
            schema = writer.register_schema(kind, "", b"")
            channels[name] = writer.register_channel(name, "cdr", schema)
        writer.add_message(channels[name], round(arrival * 1e9), content, 0)
    writer.finish()
    return path


def circling(seconds=3.0, late_s=0.0, missing=()):
    """A 30 Hz camera on a circle of 2 m. Its odometry is 10% long, and in a frame of its own."""
    for index in range(round(30 * seconds)):
        angle, stamp = index / 30, START_S + index / 30
        position = 2 * np.array([np.cos(angle), np.sin(angle), 0.0])
        true = data.Odometry(stamp, position, rotation(yaw=angle), np.zeros(3))
        own = rotation(yaw=1.0) @ position * 1.1 + 5, rotation(yaw=angle + 1.0), np.zeros(3)
        if index not in missing:
            yield "/cam/image", stamp + late_s, topics.FRONT_IMAGE, noise(index, stamp)
        yield "/vio", stamp + late_s, topics.ODOMETRY, data.Odometry(stamp, *own)
        yield "/mocap", stamp + late_s, topics.POSE, data.Pose(stamp, true.position, angle)


@pytest.fixture
def bags(tmp_path):
    class Bags:
        start_s, frame, circle = START_S, staticmethod(noise), staticmethod(circling)

        def write(self, entries, name="bag.mcap"):
            return write_bag(tmp_path / name, entries)

    return Bags()
