from types import SimpleNamespace

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.stage import Inbox, Message
from drone_stack.pipeline.replay import stages
from drone_stack.pipeline.replay.plan import STAGES


def test_no_call_reaches_a_vehicle(monkeypatch):
    calls = (topics.VEHICLE_TAKEOFF, topics.VEHICLE_LAND, topics.VEHICLE_EMERGENCY)
    eager = SimpleNamespace(inputs=(), outputs=calls, trigger=None)
    eager.step = lambda now, _: [Message(topic, Request(now)) for topic in calls]
    monkeypatch.setattr(stages, "build_stage", lambda *_: eager)
    stage = stages.Replayed("mission", None)
    assert stage.outputs == (topics.DIAGNOSTICS,)
    assert [topic for topic, _ in stage.step(0.0, Inbox())] == [topics.DIAGNOSTICS]
    assert "vehicle" not in STAGES


def test_stages_in_a_feedback_loop_share_a_thread():
    wiring = [("", "a"), ("a", "b"), ("bd", "c"), ("c", "e"), ("e", "d"), ("d", "f")]
    chain = [SimpleNamespace(inputs=inputs, outputs=outputs) for inputs, outputs in wiring]
    assert [len(group) for group in stages.without_feedback(chain)] == [1, 1, 3, 1]
