"""`drone-stack train steering`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from drone_stack.cli.console import Overwrite, errors, progress_bars
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_model_name, check_output
from drone_stack.core.settings import validated
from drone_stack.learning.steering.recipes import RECIPES, Recipe
from drone_stack.learning.steering.samples import Labels, Split

Data = Annotated[list[Path], typer.Argument(help="Labelled folders, or piloted bags.")]
SplitOption = Annotated[Split, typer.Option(help="By whole flights, or as v3 is published.")]
TestShare = Annotated[float, typer.Option(min=0, max=0.9, help="Share of flights kept for tests.")]
LabelsOption = Annotated[Labels, typer.Option(help="Turns begin at 0.2 rad/s, or as in the paper.")]


def command(
    data: Data,
    out: Annotated[Path, typer.Option(help="The model to write, a .tflite file.")],
    recipe: Annotated[
        Literal["default", "paper", "paper-regression", "pulp-dronet-v3"],
        typer.Option(help="The network and how it is trained."),
    ] = "default",
    backbone: Annotated[str | None, typer.Option(help="A timm model, used whole.")] = None,
    loss: Annotated[
        Literal["balanced", "focal", "plain"] | None, typer.Option(help="Else the recipe's.")
    ] = None,
    epochs: Annotated[float | None, typer.Option(help="Else the recipe's.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Else the recipe's.")] = None,
    recall: Annotated[float | None, typer.Option(help="Collisions to catch in validation.")] = None,
    teacher: Annotated[Path | None, typer.Option(help="A checkpoint to distil from.")] = None,
    start: Annotated[Path | None, typer.Option(help="A checkpoint to fine-tune.")] = None,
    validation: Annotated[
        list[Path] | None, typer.Option(help="Validate on this, and train on all of DATA.")
    ] = None,
    split: SplitOption = "flights",
    test_share: TestShare = 0.0,
    labels: LabelsOption = "ours",
    precision: Annotated[
        Literal["float", "int8-weights", "int8"], typer.Option(help="Of the exported model.")
    ] = "int8-weights",
    int8: Annotated[
        bool, typer.Option("--int8", help="Also write NAME.int8.tflite, for Arm and recent x86.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of sampling and augmentation.")] = 42,
    overwrite: Overwrite = False,
) -> None:
    """Train a steering model. Beside it go a checkpoint (.safetensors) and its curves (.png)."""
    check_model_name(out)
    if start and backbone:
        raise DroneStackError("--start brings its own backbone: leave out --backbone")
    for suffix in (".tflite", ".safetensors", ".png", *[".int8.tflite"] * int8):
        check_output(out.with_suffix(suffix), overwrite)
    given = {"loss": loss, "epochs": epochs, "learning_rate": learning_rate, "recall": recall}
    changes = {name: value for name, value in given.items() if value is not None}
    whole = {"backbone": backbone, "blocks": None, "detail": False} if backbone else {}
    chosen = validated(Recipe, RECIPES[recipe].model_dump() | changes | whole, "options")

    from drone_stack.learning.steering.training import Job, train
    from drone_stack.reports.curves import plot_history

    job = Job(data, chosen, validation or (), split, test_share, labels, teacher, start, seed)
    with progress_bars() as progress:
        card, history = train(job, out, precision, progress, int8)
    plot_history(history, out.with_suffix(".png"))
    errors.print(f"wrote {out}: {', '.join(card.outputs)}")
    if "collision" in card.outputs:
        errors.print(f"blocked from a collision probability of {card.parameters['threshold']:.3g}")
