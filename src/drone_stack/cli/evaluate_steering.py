"""`drone-stack evaluate steering`."""

import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from drone_stack.cli.console import AsJson, Overwrite, print_rows, progress_bars
from drone_stack.cli.train_steering import Data, LabelsOption, SplitOption, TestShare
from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import check_output, written_whole

Models = Annotated[
    list[Path] | None,
    typer.Option(
        "--model",
        help="A .tflite model, a .safetensors checkpoint or a peer's .onnx; else the shipped one. "
        "Repeat it to compare.",
    ),
]
MARKER = "pictures.txt"


def command(
    data: Data,
    models: Models = None,
    part: Annotated[
        Literal["all", "train", "valid", "test"], typer.Option(help="Which frames of each set.")
    ] = "all",
    split: SplitOption = "flights",
    test_share: TestShare = 0.0,
    labels: LabelsOption = "ours",
    limit: Annotated[int, typer.Option(min=1, help="Frames of each set, at most.")] = 1_000_000,
    sweep: Annotated[bool, typer.Option("--sweep", help="Corrupt the frames too.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Score the saliency too.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for galleries and matrices.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score steering models on labelled frames, each set by itself."""
    from drone_stack.evaluation.steering.gallery import draw_confusions, draw_gallery
    from drone_stack.evaluation.steering.judges import load_contender
    from drone_stack.evaluation.steering.tables import Evaluation
    from drone_stack.learning.steering.datasets import read_samples
    from drone_stack.learning.steering.samples import split_samples, spread
    from drone_stack.perception.steering.model import shipped_model

    if out:
        check_output(out, overwrite, MARKER, [*data, *(models or ())])
    contenders = [(path, load_contender(path)) for path in models or [shipped_model()]]
    wanted = ["tasks", "classes", "scores", *["sweep"] * sweep, *["explanations"] * explain]
    tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
    drawn: list[str] = []
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        progress = stack.enter_context(progress_bars())
        pictures = stack.enter_context(written_whole(out)) if out else None
        for root in data:
            samples = read_samples(root, scratch, labels)
            samples = samples if part == "all" else split_samples(samples, split, test_share)[part]
            if not samples:
                raise DroneStackError(f"{root} has no '{part}' frames with this split")
            samples = spread(samples, limit)
            for path, model in contenders:
                evaluation = Evaluation(model, samples, labels, progress)
                for table in wanted:
                    names = {"table": table, "data": root.resolve().name, "model": path.name}
                    tables[table] += [names | row for row in getattr(evaluation, table)()]
                if pictures:
                    pictures.mkdir(exist_ok=True)
                    number = len(drawn) + 1
                    drawn.append(f"{number}: {path} on {root}\n")
                    gallery = pictures / f"gallery-{number}.png"
                    draw_gallery(samples, evaluation.judgements, labels, gallery)
                    draw_confusions(evaluation.confusions, pictures / f"confusion-{number}.png")
                    (pictures / MARKER).write_text("".join(drawn))
    for rows in filter(None, tables.values()):
        print_rows(rows, as_json)
