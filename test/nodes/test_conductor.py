import itertools
import signal
import time
from contextlib import closing

import outsider
import psutil
import pytest
from toy_graph import STAGES, Ailing, Pilot, ToySettings, broken

from drone_stack.core import topics
from drone_stack.core.data import Request
from drone_stack.core.errors import DroneStackError
from drone_stack.core.stage import TICK_S, Message
from drone_stack.nodes.conductor import Conductor
from drone_stack.pipeline.runner import Runner

WATCHED = (topics.ODOMETRY, topics.VEHICLE_STATUS, topics.GUIDANCE_STATUS, topics.MISSION_STATE)


def conducted(stages=STAGES, **options):
    return closing(Conductor(stages, ToySettings(), WATCHED, **options))


def tick(graph, n):
    if n == 25:
        graph.deliver(Message(topics.LAND, Request(n * TICK_S)))
    sent = dict(graph.tick(n * TICK_S))
    states = (sent[topic].state for topic in WATCHED[1:])
    return sent[topics.ODOMETRY].position[0], *states


def test_two_graphs_at_once_each_fly_what_one_process_flies():
    runner = Runner(stage() for stage in STAGES.values())
    expected = [tick(runner, n) for n in range(30)]
    assert len({x for x, *_ in expected}) == 30
    assert [state for _, state, *_ in expected[25:27]] == ["flying", "landed"]
    with conducted() as one, conducted() as other:
        assert [(tick(one, n), tick(other, n)) for n in range(30)] == [(e, e) for e in expected]


def test_a_frozen_or_dead_node_goes_stale_in_simulated_time():
    clock = itertools.count()
    with conducted(frozen_s=5.0) as graph:

        def mission_states(ticks):
            return [
                dict(graph.tick(next(clock) * TICK_S))[topics.MISSION_STATE].state
                for _ in range(ticks)
            ]

        locator = graph.nodes["locator"].process
        assert mission_states(2) == ["following"] * 2
        locator.send_signal(signal.SIGSTOP)
        assert mission_states(15) == ["following"] * 2 + ["holding"] * 13
        locator.send_signal(signal.SIGCONT)
        assert any(mission_states(1) == ["following"] for _ in range(3000))
        assert mission_states(3) == ["following"] * 3
        locator.kill()
        assert mission_states(4) == ["following"] * 2 + ["holding"] * 2
        graph.nodes["vehicle"].process.kill()
        with pytest.raises(DroneStackError, match="the vehicle node has died"):
            mission_states(1)


def test_a_namespaced_graph_listens_on_loopback_and_obeys_its_own_service(monkeypatch):
    monkeypatch.setenv("ROS_NAMESPACE", "second")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")  # listens everywhere
    with conducted() as graph:
        for node in graph.nodes.values():
            process = psutil.Process(node.process.pid)
            assert {port.laddr.ip for port in process.net_connections()} == {"127.0.0.1"}
            assert not [m.path for m in process.memory_maps() if "/dev/shm/fast" in m.path]
        with outsider.start(graph.domain, "call", "/second/mission/land") as user:
            for n in itertools.takewhile(lambda _: user.poll() is None, itertools.count()):
                graph.tick(n * TICK_S)
                time.sleep(TICK_S)
            assert user.stdout.read() == "True\n"
        graph.tick((n + 1) * TICK_S)
        assert dict(graph.tick((n + 2) * TICK_S))[topics.VEHICLE_STATUS].state == "landed"


def test_in_real_time_the_mission_outlives_a_node_that_fails(caplog):
    with conducted({"locator": Ailing, "mission": Pilot}) as graph:
        assert all(topics.MISSION_STATE in dict(graph.tick(n * TICK_S)) for n in range(3))
    assert caplog.messages == ["the locator node has failed: keyframes.zip is damaged"]


def test_a_node_that_cannot_start_gives_its_own_reason(capfd):
    with pytest.raises(DroneStackError, match=r"^model\.tflite is cut short$"):
        conducted({"locator": broken, "mission": Pilot})
    assert capfd.readouterr().err == ""
