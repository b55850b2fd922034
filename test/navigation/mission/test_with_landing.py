"""The mission with the real landing stage, when that stage cannot do its job."""

import math

import numpy as np
import pytest

from drone_stack.core import data, topics
from drone_stack.core.camera import Camera
from drone_stack.core.stage import TICK_S, Message, tick_time
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.landing.stage import LandingZone
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.stage import MissionStage
from drone_stack.navigation.mission.steps import Mission
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.segmenter import Limits, Segmentation
from drone_stack.pipeline.runner import Runner

CAMERA = Camera.from_fov(32, 24, math.pi / 2)


class Everywhere:
    """A segmenter that sees one class."""

    limits = Limits()

    def __init__(self, ground):
        self._logits = np.zeros((len(Ground), CAMERA.height, CAMERA.width), np.float32)
        self._logits[ground] = 12

    def __call__(self, image):
        return Segmentation(self._logits, 0.4, None)


@pytest.mark.parametrize(
    ("ground", "range_error", "drain", "report"),
    [(Ground.WATER, 0.0, 0.01, "no safe zone"), (Ground.PAVED, math.nan, 0.0, "no height")],
)
def test_no_safe_zone_or_no_height_is_reported_and_the_fallback_runs(
    ground, range_error, drain, report
):
    limits = MissionSettings(divert_s=4)
    mission = MissionStage(Mission.of("land_safely"), limits, True, can_find_ground=True)
    runner = Runner([LandingZone(LandingSettings(), Everywhere(ground)), mission])
    position, velocity, sent = np.array([0, 0, 18.0]), np.zeros(3), {}
    for now in map(tick_time, range(150)):
        sensed = {
            topics.VEHICLE_STATUS: data.Status(now, "flying"),
            topics.ODOMETRY: data.Odometry(now, position, np.eye(3), velocity),
            topics.RANGE: data.Range(now, position[2] + range_error),
            topics.BATTERY: data.Battery(now, 0.24 - drain * now),
            topics.DOWN_INFO: data.Calibration(now, CAMERA),
            topics.DOWN_IMAGE: data.Frame(now, np.zeros((24, 32, 3), np.uint8)),
        }
        for message in sensed.items():
            runner.deliver(Message(*message))
        sent = dict(runner.tick(now))
        assert all(each.finite for each in sent.values() if isinstance(each, data.Command))
        velocity = sent[topics.COMMAND].velocity
        position = position + velocity * TICK_S
        assert position[2] > 10
        if topics.VEHICLE_LAND in sent:
            break
    assert topics.VEHICLE_LAND in sent and report in sent[topics.MISSION_STATE].detail
