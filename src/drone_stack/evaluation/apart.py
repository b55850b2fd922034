"""A job in a process of its own, whose memory, threads and libraries disturb nothing here."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from drone_stack.core.errors import DroneStackError

T = TypeVar("T")


def _ignore_the_keyboard() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def in_fresh_process(job: Callable[[], T]) -> T:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _ignore_the_keyboard) as pool:
        try:
            return pool.submit(job).result()
        except BrokenProcessPool as error:
            raise DroneStackError("its process was killed: is memory short?") from error
