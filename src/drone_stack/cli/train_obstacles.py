"""`drone-stack train obstacles`."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from drone_stack.cli.console import Overwrite, errors, progress_bars
from drone_stack.core.files import check_model_name, check_output, remove

FIRST_SEED = 20_000  # far from every world that a figure is measured in


def command(
    out: Annotated[Path, typer.Option(help="A .tflite file; its .int8.tflite goes beside it.")],
    worlds: Annotated[int, typer.Option(min=3, max=500, help="To render, 300 pairs each.")] = 22,
    samples: Annotated[int, typer.Option(min=1, help="To train on.")] = 720_000,
    overwrite: Overwrite = False,
) -> None:
    """Render pairs of frames, and train the network that marks what is new on a route."""
    from drone_stack.learning.obstacles.pairs import render_world
    from drone_stack.perception.model_file import INT8_SUFFIX

    check_model_name(out)
    for model in (out, out.with_suffix(INT8_SUFFIX)):
        check_output(model, overwrite)
    folder = out.with_name(f"{out.stem}.training-{worlds}-{samples}")  # kept, if interrupted
    folder.mkdir(parents=True, exist_ok=True)
    files = {seed: folder / f"{seed}.npz" for seed in range(FIRST_SEED, FIRST_SEED + worlds)}
    missing = {seed: file for seed, file in files.items() if not file.exists()}
    with progress_bars() as progress:
        # torch crashes when it loads into a process that has rendered.
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            for done, _ in enumerate(pool.map(render_world, missing, missing.values()), 1):
                progress("rendering", done / len(missing))
        from drone_stack.learning.obstacles.training import train

        history = train(list(files.values()), samples, out, progress)
    remove(folder)
    errors.print(f"wrote {out}: IoU {history[-1]['valid_iou']:.2f} in worlds not trained on")
