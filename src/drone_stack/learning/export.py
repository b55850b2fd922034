"""A trained network to a LiteRT model file."""

import contextlib
import copy
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import torch
from torch import nn

from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array
from drone_stack.core.quiet import native_chatter_muted
from drone_stack.learning.calibration import calibrated_model
from drone_stack.perception.model_file import Card, attach_card

# "int8-weights" shrinks the file fourfold, and still computes in float. "int8-dense" shrinks and
# speeds up only the fully connected layers and look-up tables.
Precision = Literal["float", "int8-weights", "int8-dense", "int8"]


def export(
    network: nn.Module,
    card: Card,
    path: Path,
    precision: Precision = "float",
    calibration: Iterable[Array] = (),
) -> None:
    """Write `network`, which maps pixels (n, height, width, channels) to a dict of outputs.

    "int8" needs `calibration`: typical frames, as `prepare` returns them.
    """
    example = torch.zeros(1, card.height, card.width, 1 if card.colour == "grey" else 3)
    # The converter knows weights by their address. It would copy channels-last ones to addresses
    # that it soon reuses, and so give one layer the weights of another of the same shape.
    network = copy.deepcopy(network)
    for weights in network.parameters():
        weights.data = weights.data.contiguous()
    # The converter narrates every pass on both streams.
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        native_chatter_muted(),
        warnings.catch_warnings(action="ignore"),
        written_whole(path) as scratch,
    ):
        import litert_torch  # takes seconds

        litert_torch.convert(network.eval(), (example,)).export(str(scratch))
        if precision != "float":
            scratch.write_bytes(_quantised(scratch.read_bytes(), precision, calibration))
        attach_card(scratch, card)


def _quantised(model: bytes, precision: Precision, calibration: Iterable[Array]) -> bytes:
    from ai_edge_quantizer import quantizer, recipe

    if precision == "int8-weights":
        job = quantizer.Quantizer(bytearray(model), recipe.weight_only_wi8_afp32())
        return bytes(job.quantize().quantized_model)
    if precision == "int8-dense":
        job = quantizer.Quantizer(bytearray(model))
        for operation in ("FULLY_CONNECTED", "EMBEDDING_LOOKUP"):
            job.add_dynamic_config(".*", operation, num_bits=8)
        return bytes(job.quantize().quantized_model)
    job = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
    for edge in ("INPUT", "OUTPUT"):  # float at the edges, so that callers need not care
        job.update_quantization_recipe(".*", edge, algorithm_key="no_quantize")
    return calibrated_model(job, calibration)
