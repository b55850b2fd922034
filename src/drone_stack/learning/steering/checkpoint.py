"""A trained network before export, as safetensors: weights and text, never code."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array
from drone_stack.core.settings import validated
from drone_stack.learning.steering.network import SteeringNetwork
from drone_stack.learning.steering.recipes import Recipe
from drone_stack.perception.model_file import Card, prepare
from drone_stack.perception.steering.judgement import Judgement
from drone_stack.perception.steering.model import Parameters, blocked_if_blank, read_outputs

FORMAT = "drone_stack steering 1"


def save_checkpoint(network: SteeringNetwork, card: Card, path: Path) -> None:
    weights = {name: value.contiguous() for name, value in network.state_dict().items()}
    texts = {"recipe": network.recipe.model_dump_json(), "card": card.model_dump_json()}
    with written_whole(path) as scratch:
        save_file(weights, scratch, {"format": FORMAT, **texts})


class Checkpoint:
    """A `Judge` that runs in torch."""

    def __init__(self, path: Path) -> None:
        path.stat()
        try:
            with safe_open(path, "pt") as file:
                texts = file.metadata() or {}
            if texts.get("format") != FORMAT:
                raise ValueError("another format")
            recipe = Recipe.model_validate_json(texts["recipe"])
            self.card = Card.model_validate_json(texts["card"])
            self.network = SteeringNetwork(recipe.model_copy(update={"pretrained": False})).eval()
            self.network.load_state_dict(load_file(path))
        except (SafetensorError, ValueError, KeyError, RuntimeError) as error:
            raise DroneStackError(f"{path} is not a checkpoint from `train steering`") from error
        self.parameters = validated(Parameters, self.card.parameters, path)

    @torch.no_grad()
    def __call__(self, image: Array) -> Judgement:
        outputs = self.network(torch.tensor(prepare(image, self.card)[None]).float())
        arrays = {name: values[0].numpy() for name, values in outputs.items()}
        return blocked_if_blank(read_outputs(arrays, self.parameters), image)
