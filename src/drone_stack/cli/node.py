"""The executables for `ros2 run drone_stack NODE`: each is this function under a node's name."""

import sys
from pathlib import Path

from drone_stack.cli.main import failures_explained


def main() -> None:
    with failures_explained():
        from drone_stack.nodes.alone import run_alone

        run_alone(Path(sys.argv[0]).name, sys.argv[1:])
