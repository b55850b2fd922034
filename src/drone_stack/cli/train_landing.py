"""`drone-stack train landing`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from drone_stack.cli.console import AsJson, Overwrite, errors, print_rows, progress_bars
from drone_stack.core.files import check_model_name, check_output
from drone_stack.core.settings import validated
from drone_stack.learning.landing.recipe import RECIPES, Outputs, Recipe


def _option(name: str) -> Any:
    return typer.Option(help=f"{Recipe.model_fields[name].description}. Else the recipe's.")


def command(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled photographs.")],
    out: Annotated[Path, typer.Option(help="The float model to write, a .tflite file.")],
    recipe: Annotated[Literal["default", "paper"], typer.Option(help="How to train.")] = "default",
    simulated: Annotated[Path | None, typer.Option(help="Views from label-village.")] = None,
    test: Annotated[list[Path] | None, typer.Option(help="An unseen set to score too.")] = None,
    zoom_test: Annotated[bool, typer.Option(help="Score --test as the paper does.")] = False,
    start: Annotated[
        Path | None, typer.Option(help="Weights (.safetensors) to go on from.")
    ] = None,
    max_height: Annotated[float, typer.Option(help="Metres; the data's highest views.")] = 30.0,
    terms: Annotated[str, typer.Option(help="Credit and terms, for the model's card.")] = "",
    backbone: Annotated[str | None, _option("backbone")] = None,
    pretrained: Annotated[bool | None, _option("pretrained")] = None,
    tuned_layers: Annotated[int | None, _option("tuned_layers")] = None,
    channel_share: Annotated[float | None, _option("channel_share")] = None,
    width: Annotated[int | None, _option("width")] = None,
    height: Annotated[int | None, _option("height")] = None,
    grey: Annotated[bool | None, _option("grey")] = None,
    augmentation: Annotated[
        Literal["strong", "paper", "none"] | None, _option("augmentation")
    ] = None,
    simulated_share: Annotated[float | None, _option("simulated_share")] = None,
    samples: Annotated[int | None, _option("samples")] = None,
    epoch_samples: Annotated[int | None, _option("epoch_samples")] = None,
    batch: Annotated[int | None, _option("batch")] = None,
    learning_rate: Annotated[float | None, _option("learning_rate")] = None,
    decay: Annotated[Literal["cosine", "exponential", "constant"] | None, _option("decay")] = None,
    weight_decay: Annotated[float | None, _option("weight_decay")] = None,
    l2: Annotated[float | None, _option("l2")] = None,
    dropout: Annotated[float | None, _option("dropout")] = None,
    person_weight: Annotated[float | None, _option("person_weight")] = None,
    patience: Annotated[int | None, _option("patience")] = None,
    seed: Annotated[int | None, _option("seed")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train a landing model, export it as float and int8, and score both files.

    Scene groups are held out of each folder for validation and for the scores. Beside the model go
    its .int8.tflite, its weights (.safetensors) and its curves (.csv, .png).
    """
    from drone_stack.evaluation.landing.scores import score_model
    from drone_stack.learning.landing import datasets
    from drone_stack.perception.landing.finder import ZoneFinder
    from drone_stack.perception.landing.segmenter import GroundSegmenter, Limits
    from drone_stack.perception.landing.settings import ZoneSettings

    check_model_name(out)
    outputs = Outputs.beside(out)
    for path in outputs:
        check_output(path, overwrite)
    given = {k: v for k, v in context.params.items() if k in Recipe.model_fields and v is not None}
    chosen = validated(Recipe, RECIPES[recipe].model_dump() | given, "options")
    limits = validated(Limits, {"max_height_m": max_height}, "options")
    scored = [(f"{p} (held out)", datasets.split(datasets.read_dataset(p))["test"]) for p in data]
    for folder in test or []:
        pairs = datasets.read_dataset(folder)
        scored.append((str(folder), datasets.zoom_test(pairs) if zoom_test else pairs))

    from drone_stack.learning.landing.job import Job, run
    from drone_stack.reports.curves import plot_history

    with progress_bars() as progress:
        history = run(Job(tuple(data), chosen, simulated, start, limits, terms), outputs, progress)
    plot_history(history, outputs.curves)
    errors.print(f"wrote {outputs.float_model} and {outputs.int8_model}")
    rows = []
    for model in (outputs.float_model, outputs.int8_model):
        finder = ZoneFinder(GroundSegmenter(model), ZoneSettings(method=recipe))
        for name, pairs in scored:
            if pairs:
                rows.append({"data": name, "model": model.name} | score_model(finder, pairs))
            else:
                errors.print(f"{name}: too few scene groups to hold any out, so no score")
    print_rows(rows, as_json)
