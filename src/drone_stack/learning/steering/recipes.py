"""How a steering network is built and trained. The paper's way is a preset of the same code."""

from typing import Literal

import pydantic

from drone_stack.core.settings import Section

DRONET = "pulp-dronet-v3"


class Recipe(Section):
    backbone: str = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"  # a timm name, or DRONET
    blocks: int | None = 6  # how many of a transformer's blocks to keep; None keeps all
    pretrained: bool = True
    detail: bool = False  # a convolutional branch beside a transformer of 16-pixel patches
    width: int = pydantic.Field(default=128, ge=32, le=1024)
    height: int = pydantic.Field(default=96, ge=32, le=1024)
    colour: Literal["rgb", "grey"] = "grey"
    normalise: Literal["frame", "imagenet"] = "frame"
    pooling: Literal["patches", "class-token", "flatten"] = "patches"
    heads: tuple[str, ...] = ("steering", "yaw_rate", "collision", "log_room")
    loss: Literal["balanced", "focal", "plain"] = "balanced"
    augment: bool = True
    anchor: float = 2.0  # how firmly features of real frames are held to the pretrained ones
    recall: float | None = pydantic.Field(default=0.95, gt=0, le=1)  # None: a threshold of 0.5
    learning_rate: float = pydantic.Field(default=4e-4, gt=0)
    layer_decay: float = 0.8  # each block learns this much slower than the next
    head_rate: float = 3.0  # new layers learn this much faster than the last block
    weight_decay: float = 0.02
    decay: Literal["cosine", "constant"] = "cosine"
    batch: int = 32
    epochs: float = pydantic.Field(default=6.0, gt=0)


PAPER = Recipe(
    backbone="vit_base_patch16_224.augreg_in21k",
    blocks=None,
    width=224,
    height=224,
    colour="rgb",
    normalise="imagenet",
    pooling="class-token",
    heads=("steering", "collision"),
    loss="plain",
    augment=False,
    anchor=0.0,
    recall=None,
    learning_rate=1e-5,
    layer_decay=1.0,
    head_rate=1.0,
    weight_decay=0.01,
    decay="constant",
    epochs=5,
)

RECIPES = {
    "default": Recipe(detail=True),
    "paper": PAPER,
    "paper-regression": PAPER.model_copy(update={"heads": ("yaw_rate", "collision")}),
    DRONET: Recipe(
        backbone=DRONET,
        blocks=None,
        width=200,
        height=200,
        pooling="flatten",
        anchor=0.0,
        learning_rate=3e-3,
        head_rate=0.1,
    ),
}
