"""How a landing model is trained. The paper's recipe is other values of the same options."""

from pathlib import Path
from typing import Literal, NamedTuple

from drone_stack.core.settings import Section, setting

MOBILENET_V2 = "mobilenetv2_100.ra_in1k"


class Recipe(Section):
    decoder: Literal["additive", "unet"] = setting("additive", "", "The decoder's design")
    backbone: str = setting(MOBILENET_V2, "", "Any timm encoder")
    pretrained: bool = setting(True, "", "Start the encoder from its ImageNet weights")
    tuned_layers: int = setting(108, "", "Encoder's last layers to train, 3 a convolution", ge=0)
    channel_share: float = setting(1.0, "", "Of the encoder's channels, to keep", gt=0, le=1)
    width: int = setting(256, "px", "Input width", ge=64, le=2048, multiple_of=32)
    height: int = setting(192, "px", "Input height", ge=64, le=2048, multiple_of=32)
    grey: bool = setting(False, "", "For a camera without colour")
    augmentation: Literal["strong", "paper", "none"] = setting("strong", "", "Augmentation")
    simulated_share: float = setting(0.35, "", "Of samples, given simulated views", ge=0, le=1)
    samples: int = setting(40_000, "", "Training samples to show, at most", ge=1)
    epoch_samples: int = setting(2_000, "", "Samples between validations", ge=1)
    batch: int = setting(8, "", "Samples in a step", ge=2)
    learning_rate: float = setting(3e-3, "", "The decoder's peak learning rate", gt=0)
    encoder_rate: float = setting(0.2, "", "The encoder's rate, as a share of that", gt=0)
    decay: Literal["cosine", "exponential", "constant"] = setting("cosine", "", "Schedule")
    weight_decay: float = setting(0.02, "", "AdamW's decay; 0 makes it Adam", ge=0)
    l2: float = setting(0.0, "", "L2 penalty on the decoder's convolutions", ge=0)
    dropout: float = setting(0.0, "", "U-Net dropout at the deepest stage", ge=0, lt=1)
    person_weight: float = setting(4.0, "", "Weight of people's pixels in the loss", gt=0)
    settling_samples: int = setting(600, "", "Shown again, to settle for int8", ge=0)
    patience: int = setting(0, "epochs", "Stop when validation stalls this long; 0 never", ge=0)
    seed: int = setting(0, "", "Seed of the weights and the samples", ge=0)


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        decoder="unet",
        tuned_layers=30,
        height=256,
        augmentation="paper",
        samples=200_000,
        epoch_samples=800,
        learning_rate=1e-3,
        encoder_rate=1.0,
        decay="exponential",
        weight_decay=0.004,
        l2=1e-3,
        dropout=0.4,
        person_weight=1.0,
        settling_samples=0,
        patience=25,
    ),
}


class Outputs(NamedTuple):
    """The files that training writes."""

    float_model: Path
    int8_model: Path
    weights: Path
    history: Path
    curves: Path

    @classmethod
    def beside(cls, model: Path) -> "Outputs":
        return cls(model, *map(model.with_suffix, (".int8.tflite", ".safetensors", ".csv", ".png")))
