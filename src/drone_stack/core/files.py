"""Shipped files, and outputs that never overwrite unasked or appear half-written."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from drone_stack.core.errors import DroneStackError


def shipped(folder: str, name: str) -> Path:
    """A file from `config/` or `models/`, wherever the package is installed."""
    return Path(str(resources.files(f"drone_stack.{folder}"))) / name


def user_file(name: str) -> Path:
    """A file in this user's settings folder."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "drone_stack", name)


def check_output(
    path: Path, overwrite: bool, marker: str | None = None, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse to replace `path` unless asked, and a folder without `marker` or with any of `inputs`.

    The marker is a file that only our own output has, so that a slip such as `--out ~` cannot
    delete anything else.
    """
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise DroneStackError(f"{path} already exists: choose another --out, or add --overwrite")
    ours = path.is_file() if marker is None else (path / marker).exists()
    if not ours:
        raise DroneStackError(f"{path} was not written by this command: refusing to replace it")
    for given in filter(None, inputs):
        if given.resolve().is_relative_to(path.resolve()):
            raise DroneStackError(f"{given} lies inside {path}, and would be lost with it")


def check_model_name(out: Path) -> None:
    if out.suffix != ".tflite":
        raise DroneStackError(f"--out must end in .tflite: {out} does not")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A scratch path for a file or folder. It replaces `path` if a block that wrote it succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.writing{path.suffix}")
    remove(scratch)
    try:
        yield scratch
        if scratch.exists():
            if path.is_dir():
                remove(path)
            scratch.replace(path)
    finally:
        remove(scratch)
