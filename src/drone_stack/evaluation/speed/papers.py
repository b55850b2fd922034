"""The papers' networks as LiteRT files: built when first wanted, and kept in the user's cache."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from drone_stack.core.errors import DroneStackError
from drone_stack.core.progress import Progress
from drone_stack.evaluation.apart import in_fresh_process

NEEDED_TO_BUILD = ("torch", "timm", "litert_torch", "ai_edge_quantizer")


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "drone_stack", "paper_networks")


def paper_network(stage: str, progress: Progress) -> Path:
    path = cache_folder() / f"{stage}.tflite"
    if not path.exists():
        if not all(map(find_spec, NEEDED_TO_BUILD)):
            raise DroneStackError(
                f"building it needs the train extra; or copy {path} from a machine that has that"
            )
        task = f"building the paper's {stage} network"
        progress(task, 0)
        in_fresh_process(partial(_build, stage, path))
        progress(task, 1)
    return path


def _build(stage: str, path: Path) -> None:
    from drone_stack.learning.paper_networks import build

    build(stage, path)
