"""The clock of a flight in real time."""

import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Clock:
    """Seconds since the epoch, but monotonic: setting the date in flight changes nothing.

    A copy in another process of this machine tells the same time.
    """

    offset_s: float = field(default_factory=lambda: time.time() - time.monotonic())

    @classmethod
    def from_zero(cls) -> "Clock":
        return cls(-time.monotonic())

    def __call__(self) -> float:
        return round(time.monotonic() + self.offset_s, 6)  # so that it survives a ROS stamp
