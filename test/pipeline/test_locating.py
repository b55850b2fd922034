import re
import runpy
from pathlib import Path

import cv2
import pytest

from drone_stack.core.files import shipped
from drone_stack.perception.locator.store import open_route


def test_the_manuals_lines_place_a_walk_on_a_route(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/routes.md").read_text()
    (tmp_path / "example.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    (tmp_path / "route").symlink_to(shipped("models", "demo_route"))
    (tmp_path / "walk").mkdir()
    route = open_route(tmp_path / "route")
    for index in (200, 201, 202):
        cv2.imwrite(str(tmp_path / f"walk/{index}.png"), route.image(index)[..., ::-1])
    monkeypatch.chdir(tmp_path)
    runpy.run_path("example.py")
    name, progress = capsys.readouterr().out.split()[-2:]
    assert (name, float(progress)) == ("202.png", pytest.approx(202 / len(route.places), abs=0.02))
