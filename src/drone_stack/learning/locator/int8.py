"""A second copy of a route's network with an int8 trunk, for processors where that is faster."""

import contextlib
import io
from pathlib import Path

import numpy as np

from drone_stack.core.quiet import native_chatter_muted
from drone_stack.learning.calibration import calibrated_model
from drone_stack.learning.locator.synthesis import Synthesiser
from drone_stack.perception.locator import store
from drone_stack.perception.locator.views import without_distortion
from drone_stack.perception.model_file import INT8_SUFFIX, attach_card, read_card

CALIBRATION_VIEWS = 24
TRUNK, OPERATIONS = ".*[tT]runk.*", ("CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "PAD")


def add_int8_network(folder: Path) -> None:
    """Only for a flyable route, where landmarks refine each answer: int8 blurs a heading."""
    from ai_edge_quantizer import quantizer

    route, network = store.open_route(folder), folder / store.NETWORK
    if route.spacing_m is None:
        return
    card, rng = read_card(network), np.random.default_rng(0)
    camera = without_distortion(route.camera, card.width, card.height)
    keyframes = np.linspace(0, len(route.keyframes) - 1, CALIBRATION_VIEWS).astype(int).tolist()
    views = (Synthesiser(route, index, camera).sample(rng, 1.0).image for index in keyframes)
    with contextlib.redirect_stdout(io.StringIO()), native_chatter_muted():
        job = quantizer.Quantizer(bytearray(network.read_bytes()))
        for operation in OPERATIONS:
            job.add_static_config(TRUNK, operation, activation_num_bits=8, weight_num_bits=8)
        model = calibrated_model(job, views)
    int8 = network.with_suffix(INT8_SUFFIX)
    int8.write_bytes(model)
    attach_card(int8, card)
