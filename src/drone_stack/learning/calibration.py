"""Quantising a LiteRT model to the ranges that typical frames give its layers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from drone_stack.core.geometry import Array

if TYPE_CHECKING:
    from ai_edge_quantizer.quantizer import Quantizer


def calibrated_model(job: "Quantizer", frames: Iterable[Array]) -> bytes:
    """`job` holds a model from `export`, and says which of its layers become int8."""
    inputs = [{"args_0": frame[None].astype(np.float32)} for frame in frames]
    return bytes(job.quantize(job.calibrate({"serving_default": inputs})).quantized_model)
