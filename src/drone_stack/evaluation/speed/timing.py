"""Timing a pipeline, and its parts, frame by frame."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import numpy as np

from drone_stack.core.data import Frame
from drone_stack.core.geometry import Array
from drone_stack.core.topics import FRONT_IMAGE
from drone_stack.evaluation.speed.cruise import Moment
from drone_stack.evaluation.speed.pipelines import Pipeline
from drone_stack.evaluation.speed.rows import WARM_UP_FRAMES, Row, percentiles
from drone_stack.messages.codec import decode, encode
from drone_stack.perception.model_file import Model

PARTS = ("decode_ms", "preprocess_ms", "infer_ms", "postprocess_ms")
LEAST_FRAMES = 3
MADE_AHEAD = 10


@dataclass(frozen=True)
class Effort:
    """How long to measure one row: until either is reached."""

    frames: int
    seconds: float


@contextmanager
def _inferences() -> Iterator[list[tuple[float, float]]]:
    """When each run of a network began and ended, however deep in a stage it lies."""
    spans: list[tuple[float, float]] = []
    infer = Model.infer

    def timed(model: Model, pixels: Array) -> dict[str, Array]:
        began = time.perf_counter()
        outputs = infer(model, pixels)
        spans.append((began, time.perf_counter()))
        return outputs

    with mock.patch.object(Model, "infer", timed):
        yield spans


def _made_ahead(moments: Iterator[Moment]) -> Iterator[tuple[Moment, bytes]]:
    """Each with its message. Making one between every two would empty the processor's cache."""
    while some := list(itertools.islice(moments, MADE_AHEAD)):
        yield from [(moment, encode(FRONT_IMAGE, Frame(0.0, moment.image))) for moment in some]


def time_pipeline(pipeline: Pipeline, effort: Effort) -> Row:
    """From a serialised sensor_msgs/Image. Each part is a median; `found` is a share of frames."""
    parts, found = [], []
    with _inferences() as spans:
        for moment, raw in itertools.islice(
            _made_ahead(pipeline.moments), WARM_UP_FRAMES + effort.frames
        ):
            spans.clear()
            arrived = time.perf_counter()
            image = decode(FRONT_IMAGE, raw, 0.0).image
            decoded = time.perf_counter()
            image = pipeline.clean(image)
            cleaned = time.perf_counter()
            result = pipeline.finish(image, moment)
            finished = time.perf_counter()

            prepared = spans[0][0] if spans else cleaned
            inferring = sum(ended - began for began, ended in spans)
            after = finished - prepared - inferring
            parts.append((decoded - arrived, prepared - decoded, inferring, after))
            found.append(result is not None)
            if len(parts) <= WARM_UP_FRAMES:
                give_up = time.monotonic() + effort.seconds
            elif len(parts) >= WARM_UP_FRAMES + LEAST_FRAMES and time.monotonic() > give_up:
                break
    seconds = np.array(parts[WARM_UP_FRAMES:])
    medians = dict(zip(PARTS, (1e3 * np.median(seconds, axis=0)).tolist(), strict=True))
    return {
        **percentiles(seconds.sum(axis=1)),
        **(medians if pipeline.has_parts else {}),
        "frames": len(seconds),
        "found": float(np.mean(found[WARM_UP_FRAMES:])),
    }
