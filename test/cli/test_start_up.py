"""Start-up time is imports, which can be checked on a machine of any speed."""

import subprocess
import sys

import pytest

from drone_stack.core.files import shipped

HEAVY = {"torch", "scipy", "matplotlib", "mujoco", "rclpy", "rosbags", "av", "joblib"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], HEAVY | {"numpy", "cv2"}),
        (["landing-zone", shipped("models", "ground.jpg")], HEAVY),
    ],
)
def test_a_command_imports_nothing_heavy_that_it_does_not_use(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "drone_stack.cli.main", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
