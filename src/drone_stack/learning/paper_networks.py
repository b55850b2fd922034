"""The papers' networks with random weights, which take as long to run as trained ones."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from drone_stack.core.files import shipped
from drone_stack.learning.export import export
from drone_stack.learning.landing.networks import Segmenter
from drone_stack.learning.landing.recipe import RECIPES as LANDING_RECIPES
from drone_stack.learning.locator.pose_labels import WorldLabels
from drone_stack.learning.locator.recipe import Recipe as LocatorRecipe
from drone_stack.learning.locator.scratch import BranchedMobileNet
from drone_stack.learning.steering.network import SteeringNetwork
from drone_stack.learning.steering.recipes import RECIPES as STEERING_RECIPES
from drone_stack.perception.landing.classes import NAMES, Ground
from drone_stack.perception.locator.store import open_route
from drone_stack.perception.model_file import Card

ORIGIN = "The paper's network with random weights: for timing only"


class _Pose(nn.Module):
    def __init__(self, network: BranchedMobileNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"pose": self.network(pixels)[0]}


def _card(task: str, width: int, height: int, *outputs: str, **more: object) -> Card:
    size = {"width": width, "height": height, "colour": "rgb"}
    return Card.model_validate({"task": task, "outputs": outputs, "origin": ORIGIN} | size | more)


def _w_mobilenet(path: Path) -> None:
    recipe = LocatorRecipe(name="paper")
    bins = WorldLabels(open_route(shipped("models", "demo_route")), recipe.bin_m).bins
    network = _Pose(BranchedMobileNet(recipe.width, True, bins))
    export(network, _card("locator", recipe.size, recipe.size, "pose"), path)


def _vit_base(path: Path) -> None:
    recipe = STEERING_RECIPES["paper"].model_copy(update={"pretrained": False})
    network = SteeringNetwork(recipe)
    for weights in network.heads.parameters():
        nn.init.normal_(weights, std=0.02)  # a converter could fold away what feeds only zeros
    export(network, _card("steering", recipe.width, recipe.height, *network.outputs), path)


def _unet(path: Path) -> None:
    recipe = LANDING_RECIPES["paper"].model_copy(update={"pretrained": False})
    card = _card("landing", recipe.width, recipe.height, "logits", classes=NAMES)
    noise = np.random.default_rng(0).integers(256, size=(2, card.height, card.width, 3))
    network = Segmenter(recipe)
    # It sees paving, or the rest of the paper's pipeline would have nothing to do.
    network.get_parameter("decoder.head.bias").data[Ground.PAVED] = 1.0
    export(network, card, path, "int8", noise)


_BUILDERS = {"locator": _w_mobilenet, "steering": _vit_base, "landing_zone": _unet}


def build(stage: str, path: Path) -> None:
    torch.manual_seed(0)
    _BUILDERS[stage](path)
