"""The speed benchmark's tables. Whatever this machine cannot run is left out, with the reason."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import joblib

from drone_stack.core.errors import DroneStackError
from drone_stack.core.progress import Progress
from drone_stack.core.stage import TICK_S
from drone_stack.evaluation.apart import in_fresh_process
from drone_stack.evaluation.speed import pipelines
from drone_stack.evaluation.speed.commands import COMMANDS, time_command
from drone_stack.evaluation.speed.cruise import Cruise
from drone_stack.evaluation.speed.graph import time_graph
from drone_stack.evaluation.speed.papers import paper_network
from drone_stack.evaluation.speed.playback import write_cruise
from drone_stack.evaluation.speed.rows import SIZES, Row, Size, heading
from drone_stack.evaluation.speed.timing import Effort, time_pipeline
from drone_stack.pipeline.live.crew import Crew

TimeTopics = Callable[[str, Sequence[Size], int], dict[Size, Row]]  # a stage, for so many frames


@dataclass(frozen=True)
class Bench:
    progress: Progress
    skip: Callable[[str], None]  # is told what is left out, and why
    effort: Effort
    outside_frames: int  # for each size, through a command or over ROS

    def stages(self, peers: Sequence[Path], time_topics: TimeTopics | None) -> list[Row]:
        """`speed_up` is over the paper. Commands and topics are timed for ours, on one thread."""
        methods, rows = self._methods(peers), {}
        cases = list(itertools.product(SIZES, sorted({1, joblib.cpu_count()})))
        for done, (size, threads) in enumerate(cases):
            self.progress("stages in Python", done / len(cases))
            cruise = Cruise(*size)
            cv2.setNumThreads(threads)
            for (stage, method), make in methods.items():
                if threads == 1 or method in ("ours", "paper"):
                    timed = time_pipeline(make(cruise, threads), self.effort)
                    rows[stage, size, threads, method] = (
                        heading(stage, method, threads, size) | timed
                    )
        self.progress("stages in Python", 1)
        for (stage, size, threads, method), row in rows.items():
            if method == "ours" and (paper := rows.get((stage, size, threads, "paper"))):
                row["speed_up"] = paper["p50_ms"] / row["p50_ms"]

        for done, stage in enumerate(pipelines.OURS, 1):
            for size in SIZES if stage in COMMANDS else ():
                timed = time_command(stage, Cruise(*size), self.outside_frames)
                rows[stage, size, 1, "ours"] |= timed
            if time_topics:
                with self._or_skipped(f"{stage} over ROS"):
                    for size, timed in time_topics(stage, SIZES, self.outside_frames).items():
                        rows[stage, size, 1, "ours"] |= timed
            self.progress("commands and topics", done / len(pipelines.OURS))
        return sorted(rows.values(), key=lambda row: list(pipelines.OURS).index(row["stage"]))

    def graphs(self, crews: Mapping[str, Callable[[], Crew]], seconds: float) -> list[Row]:
        rows, ticks = [], round(seconds / TICK_S)
        with tempfile.TemporaryDirectory() as folder:
            write_cruise(Path(folder), ticks)
            for done, (via, crew) in enumerate(crews.items()):
                self.progress("cruising", done / len(crews))
                with self._or_skipped(f"the graph ({via})"):
                    timed = in_fresh_process(partial(time_graph, crew, Path(folder), ticks))
                    rows.append(heading("graph") | {"via": via} | timed)
        self.progress("cruising", 1)
        return rows

    def _methods(self, peers: Sequence[Path]) -> dict[tuple[str, str], pipelines.MakePipeline]:
        methods = {}
        for stage, ours in pipelines.OURS.items():
            methods[stage, "ours"] = ours
            if stage not in pipelines.PAPERS:
                methods[stage, "paper"] = pipelines.PAPER_DENOISER
                continue
            with self._or_skipped(f"the paper's {stage}"):
                network = paper_network(stage, self.progress)
                methods[stage, "paper"] = partial(pipelines.PAPERS[stage], network)
        if peers and not all(map(find_spec, ("onnx", "onnxruntime"))):
            self.skip("the peers: they need the train extra")
            return methods
        for path in peers:
            pipelines.peer_steering(path, Cruise(), 1)  # a bad file fails now
            methods["steering", path.stem] = partial(pipelines.peer_steering, path)
        return methods

    @contextmanager
    def _or_skipped(self, what: str) -> Iterator[None]:
        try:
            yield
        except DroneStackError as error:
            self.skip(f"{what}: {error}")
