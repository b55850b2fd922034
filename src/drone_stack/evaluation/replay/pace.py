"""The camera's rate and gaps, and how long each stage takes."""

import numpy as np

from drone_stack.evaluation.replay.columns import Columns

GAP_PERIODS = 0.5  # a frame that is later than this much of a period follows a dropped one
LATENCIES = ("p50_ms", "p99_ms", "max_ms")


def camera_scores(played: Columns, count: int, timed: bool) -> dict[str, float]:
    """From the (stamp, index) of the frames that were played, of `count` in the recording."""
    scores: dict[str, float] = {"frames": count, "frames_played": len(played)}
    steps = Columns.of(2, (np.diff(rows, axis=0) for rows in played.blocks(overlap=1)))
    if timed and len(steps) and (period_s := np.median(np.divide(*steps.sample().T))) > 0:
        dropped, longest_s = 0, 0.0
        for seconds, frames in map(np.transpose, steps.blocks()):
            dropped += int(np.ceil(seconds / period_s - frames - GAP_PERIODS).clip(min=0).sum())
            longest_s = max(longest_s, float((seconds - (frames - 1) * period_s).max()))
        scores["frame_rate_hz"] = float(1 / period_s)
        scores |= {"frames_dropped": dropped, "longest_gap_s": longest_s}
    return scores


def latency_scores(stage: str, seconds: Columns) -> dict[str, float]:
    values = [*np.percentile(seconds.sample(), [50, 99]).tolist(), seconds.largest(0)]
    named = zip(LATENCIES, values, strict=True)
    return {f"{stage}_{name}": round(1000 * value, 2) for name, value in named}
