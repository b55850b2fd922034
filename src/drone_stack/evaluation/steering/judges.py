"""Any model that can be scored: exported, a checkpoint, or a peer's."""

from pathlib import Path
from typing import Protocol

from drone_stack.core.geometry import Array
from drone_stack.perception.steering.judgement import Judgement
from drone_stack.perception.steering.model import Parameters, SteeringModel


class Contender(Protocol):
    parameters: Parameters

    def __call__(self, image: Array) -> Judgement: ...


def load_contender(path: Path) -> Contender:
    """Each runtime is imported only for its own kind of file."""
    if path.suffix.lower() == ".onnx":
        from drone_stack.evaluation.steering.peers import PeerNetwork

        return PeerNetwork(path)
    if path.suffix.lower() == ".safetensors":
        from drone_stack.learning.steering.checkpoint import Checkpoint

        return Checkpoint(path)
    return SteeringModel(path)
