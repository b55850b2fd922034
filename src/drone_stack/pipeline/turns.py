"""What a flight's command and a stage's process tell each other, over a private pipe."""

import select
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from drone_stack.core.clock import Clock
from drone_stack.core.settings import Section
from drone_stack.core.stage import Message, Stage
from drone_stack.core.topics import Topic

CLOCK_OWNER = "vehicle"
GIVEN_UP_TICKS = 10  # a node that misses so many turns in a row is dead or frozen
POLL_S = 0.05  # waits are counted in polls, so that a suspended machine is not a frozen node


def speaks_within(pipe: Connection, seconds: float) -> bool:
    poll = select.poll()  # the pipe's own makes a selector for each call
    poll.register(pipe, select.POLLIN)
    polls = round(seconds / POLL_S)
    return any(poll.poll(1e3 * POLL_S) for _ in range(polls)) if polls else bool(poll.poll(0))


@dataclass(frozen=True)
class Build:
    """Answered with the stage's inputs, or with the exception that building it raised."""

    stage: Callable[[], Stage]
    settings: Section
    watched: frozenset[Topic[Any]]
    clock: Clock | None = None  # for a process that also acts between its turns


@dataclass(frozen=True)
class Discover:
    """Answered once this many nodes have been found."""

    nodes: int


@dataclass
class Turn:
    """Step at `now`, once the messages that were sent since the last turn have arrived."""

    now: float = 0.0
    patience_s: float = 0.0  # then a counted message is given up, as when its sender has died
    expected: Counter[Topic[Any]] = field(default_factory=Counter)
    sent_at: dict[Topic[Any], float] = field(default_factory=dict)
    delivered: list[Message] = field(default_factory=list)  # from the conductor's caller


class Prepare:
    """Not answered: a turn is near, so read what has arrived while another node works."""


Order = Build | Discover | Prepare | Turn | Message


@dataclass(frozen=True)
class Done:
    now: float
    sent: list[Topic[Any]]
    watched: list[Message]
    signalled: bool  # someone asked this process to stop
