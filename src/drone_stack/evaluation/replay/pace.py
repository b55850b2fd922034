"""The camera's rate and gaps, and how long each stage takes."""

import numpy as np

from drone_stack.core.geometry import Array

GAP_PERIODS = 0.5  # a frame that is later than this much of a period follows a dropped one
PERCENTILES = {"p50_ms": 50, "p99_ms": 99, "max_ms": 100}


def camera_scores(played: Array, count: int, timed: bool) -> dict[str, float]:
    """From the (stamp, index) of the frames that were played, of `count` in the recording."""
    scores: dict[str, float] = {"frames": count, "frames_played": len(played)}
    seconds, frames = np.diff(played, axis=0).T
    if timed and len(seconds) and (period_s := np.median(seconds / frames)) > 0:
        missing = np.ceil(seconds / period_s - frames - GAP_PERIODS).clip(min=0)
        scores["frame_rate_hz"] = float(1 / period_s)
        scores["frames_dropped"] = int(missing.sum())
        scores["longest_gap_s"] = float((seconds - (frames - 1) * period_s).max())
    return scores


def latency_scores(stage: str, seconds: Array) -> dict[str, float]:
    return {
        f"{stage}_{name}": round(1000 * float(np.percentile(seconds, percent)), 2)
        for name, percent in PERCENTILES.items()
    }
