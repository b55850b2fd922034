import math

import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Calibration, Frame, Odometry, Range, Status
from drone_stack.core.stage import Message
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.navigation.steering.stage import SteeringStage
from drone_stack.perception.steering.judgement import Judgement
from drone_stack.pipeline.runner import Runner

IMAGE = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)


def runner_with(yaw_rate=0.0):
    maps = {"collision": np.ones((6, 8))}
    answer = Judgement("forward", yaw_rate, 0.01, 0.5, np.full(16, 8.0), saliency=maps)
    return Runner([SteeringStage(SteeringSettings(), lambda image: answer)])


def tick(runner, now, **changes):
    inputs = {
        "frame": (topics.DENOISED, Frame(now - 0.1, IMAGE)),
        "info": (topics.FRONT_INFO, Calibration(now, Camera.from_fov(80, 60, 1.5))),
        "odometry": (topics.ODOMETRY, Odometry(now, np.zeros(3), np.eye(3), np.zeros(3))),
        "range": (topics.RANGE, Range(now, 1.0)),
        "mission": (topics.MISSION_STATE, Status(now, "exploring")),
    }
    for name, (topic, datum) in inputs.items():
        if (datum := changes.get(name, datum)) is not None:
            runner.deliver(Message(topic, datum))
    return dict(runner.tick(now))


def test_while_exploring_it_sends_everything_stamped_with_the_frame():
    sent = tick(runner_with(), 5.0)
    assert set(sent) == set(SteeringStage.outputs)
    assert sent[topics.STEERING_COMMAND].velocity[0] > 0.3
    assert {sent[t].stamp for t in (topics.COLLISION, topics.CLEARANCE, topics.SALIENCY)} == {4.9}


def test_on_a_route_it_watches_without_steering_and_on_the_ground_it_rests():
    watching = tick(runner_with(), 5.0, mission=Status(5.0, "following"))
    assert set(watching) == set(SteeringStage.outputs) - {
        topics.STEERING_COMMAND,
        topics.STEERING_STATUS,
    }
    assert tick(runner_with(), 5.0, mission=None).keys() == watching.keys()
    assert tick(runner_with(), 5.0, mission=Status(5.0, "landed")) == {}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": Frame(5.0, 0 * IMAGE)}, "shows nothing"),
        ({"frame": Frame(3.0, IMAGE)}, "too late"),
        ({"odometry": None}, "odometry"),
        ({"odometry": Odometry(3.0, np.zeros(3), np.eye(3), np.zeros(3))}, "odometry"),
        ({"odometry": Odometry(5.0, np.full(3, math.nan), np.eye(3), np.zeros(3))}, "odometry"),
        ({"info": None}, "calibration"),
    ],
)
def test_doubtful_data_means_hover(change, cause):
    sent = tick(runner_with(yaw_rate=1.0), 5.0, **change)
    assert not sent[topics.STEERING_COMMAND].velocity.any()
    assert sent[topics.STEERING_COMMAND].yaw_rate == 0
    assert cause in sent[topics.STEERING_STATUS].detail


def test_a_network_that_answers_nan_means_hover_and_then_failure():
    runner = runner_with(yaw_rate=math.nan)
    sent = tick(runner, 5.0)
    assert sent[topics.COLLISION].value == 1
    assert not sent[topics.STEERING_COMMAND].velocity.any()
    states = [tick(runner, now)[topics.STEERING_STATUS].state for now in np.arange(5.5, 55, 0.5)]
    assert (states[0], states[-1]) == ("working", "failed")


def test_it_holds_the_height_at_which_it_began():
    runner = runner_with()
    tick(runner, 5.0)
    assert tick(runner, 5.1, range=Range(5.1, 0.9))[topics.STEERING_COMMAND].velocity[2] > 0
    assert tick(runner, 5.2, range=Range(5.2, math.inf))[topics.STEERING_COMMAND].velocity[2] == 0
