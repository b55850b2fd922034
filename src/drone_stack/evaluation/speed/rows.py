"""What every row of the benchmark has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drone_stack.core.geometry import Array

Row = dict[str, Any]
Size = tuple[int, int]

FLOWN_SIZE = (320, 240)
SIZES = (FLOWN_SIZE, (960, 720), (1920, 1080))
WARM_UP_FRAMES = 2


def heading(stage: str, method: str = "ours", threads: int = 1, size: Size = FLOWN_SIZE) -> Row:
    width, height = size
    return {"stage": stage, "method": method, "threads": threads, "width": width, "height": height}


def percentiles(seconds: Sequence[float] | Array, prefix: str = "") -> Row:
    p50, p99 = 1e3 * np.percentile(seconds, [50, 99])
    return {f"{prefix}p50_ms": float(p50), f"{prefix}p99_ms": float(p99)}
