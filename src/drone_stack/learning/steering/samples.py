"""Labelled frames, and splits that keep each flight whole."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from drone_stack.core.errors import DroneStackError
from drone_stack.perception.steering.judgement import TURN_RAD_S

T = TypeVar("T")
Part = Literal["train", "valid", "test"]
Split = Literal["flights", "published"]
Labels = Literal["ours", "paper"]

# The paper applies its 0.2 to the numbers on disk, which are degrees per second.
TURN_BY_LABELS = {"ours": TURN_RAD_S, "paper": math.radians(0.2)}
VALID_SHARE = 0.25
MAX_VALID_FLIGHTS = 24


class Sample(NamedTuple):
    """A frame with whichever labels its set has; the others are NaN or None."""

    path: Path
    flight: str
    yaw_rate: float = math.nan  # rad/s, positive left
    collision: float = math.nan  # 0 or 1
    room: tuple[float, ...] | None = None  # see perception.steering.clearance
    partition: str = ""  # as published

    @property
    def real(self) -> bool:
        """Only the simulator labels room."""
        return self.room is None


def split_samples(
    samples: Sequence[Sample], split: Split = "flights", test_share: float = 0.0
) -> dict[Part, list[Sample]]:
    """One data set in three parts. A set of one flight is all for training."""
    parts: dict[Part, list[Sample]] = {"train": [], "valid": [], "test": []}
    if split == "published":
        for part, members in parts.items():
            members.extend(sample for sample in samples if sample.partition == part)
        if not any(parts.values()):
            raise DroneStackError(
                f"{samples[0].path.parent} has no published partition: use --split flights"
            )
        return parts
    # Ordered by a hash of the name: the same on every machine, and unrelated to the place flown.
    flights = sorted({s.flight for s in samples}, key=lambda name: zlib.crc32(name.encode()))
    tests = min(round(test_share * len(flights)), len(flights) - 1)
    rest = len(flights) - tests
    valids = min(max(round(VALID_SHARE * rest), 1), MAX_VALID_FLIGHTS, rest - 1)
    part_of: dict[str, Part] = {
        name: "test" if rank < tests else "valid" if rank < tests + valids else "train"
        for rank, name in enumerate(flights)
    }
    for sample in samples:
        parts[part_of[sample.flight]].append(sample)
    return parts


def spread(samples: Sequence[T], limit: int) -> list[T]:
    """At most `limit` samples, evenly spaced."""
    count = min(limit, len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]
