import threading
import time

from drone_stack.core import topics
from drone_stack.core.data import Fraction
from drone_stack.core.stage import Message, Stage
from drone_stack.pipeline.live.threaded import Threaded
from drone_stack.pipeline.runner import Runner


class Echo(Stage):
    inputs, outputs, trigger = (topics.PROGRESS,), (topics.COLLISION,), topics.PROGRESS

    def __init__(self):
        self.free = threading.Event()

    def step(self, now, inbox):
        self.free.wait()
        return [Message(topics.COLLISION, datum) for datum in inbox.new(topics.PROGRESS)]


class Failing(Echo):
    def step(self, now, inbox):
        raise ZeroDivisionError


def test_a_stage_that_fails_falls_silent_and_is_named_once(caplog):
    runner = Runner([Threaded("locator", Failing(), lambda: 5.0)])
    for tick in range(3):
        runner.deliver(Message(topics.PROGRESS, Fraction(tick, 0.0)))
        assert runner.tick(tick) == []
    runner.close()
    assert caplog.messages == ["locator has failed: flying on without it"]


def test_ticks_go_on_past_a_stuck_stage_which_then_loses_nothing():
    echo = Echo()
    runner = Runner([Threaded("echo", echo, lambda: 0.01)])
    for tick in range(5):
        runner.deliver(Message(topics.PROGRESS, Fraction(tick, 0.0)))
        assert runner.tick(tick) == []
    echo.free.set()
    answered, deadline = [], time.monotonic() + 30
    while len(answered) < 5 and time.monotonic() < deadline:
        answered += [message.datum.stamp for message in runner.tick(5)]
    runner.close()
    assert answered == [0, 1, 2, 3, 4]
