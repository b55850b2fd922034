"""An emulator, or a drone-stack command, as a process that a test starts."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

COMMAND = [sys.executable, "-m", "drone_stack.cli.main"]


@contextmanager
def emulator(name, *options, **scenario):
    """Runs `emulators.NAME`. Gives `.hello`, its first line, and after the block `.score`."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "LP_NUM_THREADS": "0"}
    with TemporaryDirectory() as folder:
        score = Path(folder, "score.json")
        command = [sys.executable, "-m", f"emulators.{name}", "--score", score]
        command += ["--scenario", json.dumps(scenario), *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            try:
                running = SimpleNamespace(hello=json.loads(process.stdout.readline()))
                yield running
                process.terminate()
                process.wait(20)
                running.score = json.loads(score.read_text())
            finally:
                process.kill()


def drone_stack(*arguments, keys="", timeout_s=180):
    """Runs a command to its end, with `keys` typed."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=keys, capture_output=True, text=True, timeout=timeout_s)
