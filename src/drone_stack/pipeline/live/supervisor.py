"""Starts the vehicle's process again when it dies or freezes, so that it can stop and land."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from drone_stack.core.signals import caught_signals, signals_handled
from drone_stack.pipeline.turns import Build, speaks_within

FROZEN_S = 1.0
ON_THE_GROUND_S = 20.0  # where nothing is urgent, and the other nodes' start may starve it

Beat = Callable[[bool], None]  # told whether the vehicle depends on the process
Life = Callable[[Build, Connection, Beat, list[int]], None]  # last, the stop signals so far


def supervise(descriptors: str, life: Life) -> None:
    """Run `life` with each pipe in turn, until it ends by itself. It must keep calling its beat.

    Each life is a fork, with everything imported, so a restart takes only the time to connect.
    """
    signals = caught_signals()  # each life inherits the list, and goes on with its own copy
    pipes = [Connection(int(descriptor)) for descriptor in descriptors.split(",")]
    build = pipes[0].recv()
    gc.freeze()  # or a life's collector would write to, and so copy, every shared page
    context = multiprocessing.get_context("fork")
    while pipes:
        beats, beat = context.Pipe(duplex=False)
        with pipes.pop(0) as pipe, beat, beats:
            os.set_blocking(beat.fileno(), False)  # were we killed, nobody would empty it
            child = context.Process(target=life, args=(build, pipe, partial(_beat, beat), signals))
            child.start()
            assert child.pid
            pipe.close()
            beat.close()
            with signals_handled(partial(_pass_on, child.pid)):
                for number in signals:  # one may have come just after the fork
                    os.kill(child.pid, number)
                if not _ended_in_time(beats):
                    child.kill()
            child.join()
        if child.exitcode == 0:
            return
    sys.exit(1)


def _beat(supervisor: Connection, urgent: bool) -> None:
    with suppress(OSError):  # the flight goes on without a supervisor
        supervisor.send(urgent)


def _ended_in_time(beats: Connection) -> bool:
    patience_s = ON_THE_GROUND_S
    while speaks_within(beats, patience_s):
        try:
            patience_s = FROZEN_S if beats.recv() else ON_THE_GROUND_S
        except EOFError:
            return True
    return False


def _pass_on(pid: int, number: int, _frame: object) -> None:
    os.kill(pid, number)
