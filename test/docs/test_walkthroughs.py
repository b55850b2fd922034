"""The manual's long commands, in the order that a user types them. `make walkthroughs` runs these.

Flights run whole. What follows a "+" is added, to make a job of an hour small.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from manual import ROOT, SHOWN

PILOT_LANDED_FIRST = 3
WALKTHROUGHS = {
    "a route": [
        "record sim --seed 1 --out lap",
        "teach lap --out route",
        "fly sim --seed 1 --route route --weather snow --wind 20 --out run",
    ],
    "a delivery": ["fly sim --obstacles 3 --walkers 4"],
    "out and back": ["fly sim --mission config/missions/out_and_back.yaml"],
    "a shadow flight": ["fly sim --shadow"],
    "corridors": [
        "fly sim --world corridors --out run/",
        "label-corridors --out corridors/ + --courses 2",
    ],
    "landing": [
        "label-village --out villages + --worlds 1",
        "evaluate landing DATA... --model model.int8.tflite",
    ],
    "obstacles": ["train obstacles --out obstacles.tflite + --worlds 3 --samples 96"],
    "missions": ["bench mission + --quick --no-routes --deliveries 1 --faults 2"],
}


def test_each_step_is_in_the_manual():
    typed = {step.partition(" + ")[0] for steps in WALKTHROUGHS.values() for step in steps}
    assert typed <= set(SHOWN)


@pytest.mark.walkthrough
@pytest.mark.parametrize("name", WALKTHROUGHS)
def test_a_walkthrough_works(name, tmp_path):
    links = {"config": ROOT / "config", "DATA...": "villages"}
    links["model.int8.tflite"] = ROOT / "models" / "landing.int8.tflite"
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    for step in WALKTHROUGHS[name]:
        words = [word for word in shlex.split(step) if word != "+"]
        program = Path(sys.executable).with_name("drone-stack")
        done = subprocess.run([program, *words], cwd=tmp_path, stdin=subprocess.DEVNULL)
        assert done.returncode == (PILOT_LANDED_FIRST if "--shadow" in words else 0)
        assert "--out" not in words or (tmp_path / words[words.index("--out") + 1]).exists()
        if words[0] == "fly":
            (summary,) = tmp_path.glob("run*/**/summary.json")
            assert json.loads(summary.read_text())["contacts"] == 0
