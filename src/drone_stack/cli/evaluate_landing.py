"""`drone-stack evaluate landing`."""

from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import AsJson, print_rows, progress_bars
from drone_stack.cli.landing_options import Method, ModelOption, PartOption, Surfaces


def command(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled photographs.")],
    model: ModelOption = None,
    method: Method = "default",
    surfaces: Surfaces = "paved",
    part: PartOption = "all",
    zoom_test: Annotated[
        bool, typer.Option(help="The paper's test: five regions of each image at 6x zoom.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score a landing model and its zones, beside the answer that everything is paved."""
    from drone_stack.core.settings import validated
    from drone_stack.evaluation.landing.scores import everything_is_paved, score, score_model
    from drone_stack.learning.landing import datasets
    from drone_stack.perception.landing.finder import ZoneFinder
    from drone_stack.perception.landing.segmenter import GroundSegmenter
    from drone_stack.perception.landing.settings import ZoneSettings

    settings = validated(ZoneSettings, {"method": method, "surfaces": surfaces}, "options")
    finder = ZoneFinder(GroundSegmenter(model), settings)
    rows = []
    with progress_bars() as progress:
        for folder, pairs in [(folder, datasets.read_part(folder, part)) for folder in data]:
            pairs = datasets.zoom_test(pairs) if zoom_test else pairs
            for name, scores in {
                "ours" if method == "default" else method: score_model(finder, pairs, progress),
                "everything is paved": score(everything_is_paved, pairs, settings.allowed),
            }.items():
                rows.append({"data": str(folder), "method": name} | scores)
    print_rows(rows, as_json)
