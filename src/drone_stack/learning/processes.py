"""Training in several processes, on one machine or many, as torchrun starts them."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import distributed

from drone_stack.core.errors import DroneStackError

T = TypeVar("T")


@contextmanager
def shared_under_torchrun() -> Iterator[None]:
    """Its processes share each `fit` in the block. Only the first goes on after it, to write."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        if (here := int(os.environ["LOCAL_WORLD_SIZE"])) > (gpus := torch.cuda.device_count()):
            raise DroneStackError(f"{here} processes on {gpus} GPUs: use --nproc-per-node gpu")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    follows = rank() > 0
    try:
        yield
    finally:
        distributed.destroy_process_group()
    if follows:
        sys.exit()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def from_first(job: Callable[[], T]) -> T:
    """Run `job` in the first process alone, and give its result to all."""
    result: list[Any] = [job() if rank() == 0 else None]
    if count() > 1:
        distributed.broadcast_object_list(result)
    answer: T = result[0]
    return answer
