"""How long a stage takes from a frame's topic to its result's, each end in another process."""

import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import Stage
from drone_stack.evaluation.speed.graph import playback_plan
from drone_stack.evaluation.speed.probes import CHAINS, ELAPSED, Sink, Source
from drone_stack.evaluation.speed.rows import WARM_UP_FRAMES, Row, Size, percentiles
from drone_stack.nodes.conductor import Conductor
from drone_stack.pipeline.graph import makers


def time_topics(stage: str, sizes: Sequence[Size], frames: int) -> dict[Size, Row]:
    chain, count = CHAINS[stage], WARM_UP_FRAMES + frames
    with tempfile.TemporaryDirectory() as folder:
        plan = playback_plan(Path(folder))
    stages: dict[str, Callable[[], Stage]] = {
        "source": partial(Source, chain.image, sizes, count),
        **makers(plan, chain.nodes),
        "sink": partial(Sink, chain.result),
    }
    rows = {}
    with closing(Conductor(stages, plan.settings, [ELAPSED])) as graph:
        for size in sizes:
            seconds = []
            for _ in range(count):
                if not (heard := graph.tick(time.monotonic())):
                    raise DroneStackError(f"a {size[0]} x {size[1]} frame got no answer")
                seconds.append(heard[-1].datum.value)
            rows[size] = percentiles(seconds[WARM_UP_FRAMES:], "ros_")
    return rows
