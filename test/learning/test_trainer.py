"""Run as a script, this file is the job that torchrun starts."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from drone_stack.core.errors import DroneStackError
from drone_stack.learning import processes
from drone_stack.learning.trainer import Schedule, fit

SCHEDULE = Schedule(steps=240, learning_rate=0.02, checks=4, mixed_precision=False)


def batch_of(number, size=16):
    points = torch.randn(size, 2, generator=torch.Generator().manual_seed(number))
    return {"number": torch.tensor(number), "x": points, "y": points.prod(1, keepdim=True).tanh()}


def error(model, batch):
    return (model(batch["x"]) - batch["y"]).square().mean()


def train(folder, stop_at=None, schedule=SCHEDULE):
    """The model, its history, and the numbers of the batches that this process read."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Dropout(0.02), nn.Linear(32, 1))
    model.seldom = nn.Parameter(torch.ones(()))
    read = []

    def losses(model, batch):
        if len(read) == stop_at:
            raise KeyboardInterrupt
        read.append(int(batch["number"]))
        sometimes = model.seldom.square() if read[-1] % 7 == 0 else 0  # in one process at a time
        return {"loss": error(model, batch) + 1e-3 * sometimes}

    def validate(model):
        return {"score": -error(model, batch_of(10**6, 2000))}

    history = fit(
        model, lambda step: map(batch_of, itertools.count(step)), losses, schedule, folder, validate
    )
    return model, history, read


def test_a_run_that_is_cut_short_resumes_to_the_same_weights(tmp_path):
    whole, history, _ = train(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "cut", stop_at=150)
    resumed, resumed_history, read = train(tmp_path / "cut")
    assert read == list(range(120, 240))
    assert resumed_history == history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_diverging_run_says_so(tmp_path):
    with pytest.raises(DroneStackError, match="diverged"):
        train(tmp_path, schedule=Schedule(20, 1e30, mixed_precision=False))


def test_two_processes_share_the_data_resume_and_learn_as_well_as_one(tmp_path):
    launch = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [sys.executable, "-m", *launch, "--nproc-per-node=2", __file__, str(tmp_path)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert (first["read"], second["read"]) == (list(range(60, 120)), list(range(180, 240)))
    assert first["weights"] == second["weights"]
    assert sorted(path.name for path in tmp_path.glob("*-*")) == ["after-0", "work-0"]
    alone = -train(tmp_path / "alone")[1][-1]["score"]
    assert alone < 0.1 * batch_of(0, 2000)["y"].var()
    assert -first["history"][-1]["score"] < 1.25 * alone


if __name__ == "__main__":
    out = Path(sys.argv[1])
    with processes.shared_under_torchrun():
        rank = processes.rank()
        work = out / f"work-{rank}"  # as on machines that share no disk
        with pytest.raises(KeyboardInterrupt):
            train(work, stop_at=70)
        model, history, read = train(work)
        result = {"read": read, "history": history, "weights": model[0].weight.tolist()}
        (out / f"{rank}.json").write_text(json.dumps(result))
    (out / f"after-{rank}").touch()
