import os
import sys
from pathlib import Path

import psutil
import pytest

HERE = str(Path(__file__).parent)
sys.path.append(HERE)  # for toy_graph and outsider, which other processes import too


@pytest.fixture(autouse=True)
def importable_here_and_tidy(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", HERE, prepend=os.pathsep)
    before = set(psutil.Process().children(recursive=True))
    yield
    left = set(psutil.Process().children(recursive=True)) - before
    for process in left:
        process.kill()
    assert not left
