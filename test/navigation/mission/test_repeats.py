"""The mission with the real guidance, on the start of the shipped route and with perfect fixes."""

from dataclasses import replace

import numpy as np

from drone_stack.core import data, topics
from drone_stack.core.files import shipped
from drone_stack.core.geometry import rotation
from drone_stack.core.stage import TICK_S, Message, tick_time
from drone_stack.navigation.guidance.settings import GuidanceSettings
from drone_stack.navigation.guidance.stage import Guidance
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.stage import MissionStage
from drone_stack.navigation.mission.steps import Mission
from drone_stack.perception.locator.store import open_route
from drone_stack.pipeline.runner import Runner

THRICE = Mission.of(*["follow_route", "return"] * 2, "follow_route", "land_here")


def test_one_route_three_times_goes_the_same_way_and_leaves_it_unchanged():
    whole = open_route(shipped("models", "demo_route"))
    route = replace(whole, keyframes=whole.keyframes[:20].copy())
    stored, places = route.keyframes.tobytes(), route.places["position"]
    guidance = Guidance(route, GuidanceSettings(speed=4, return_speed_share=1))
    runner = Runner([guidance, MissionStage(THRICE, MissionSettings(), start_at_once=True)])
    position, velocity, yaw, legs = places[0], np.zeros(3), 0.0, [("", places[0])]
    for now in map(tick_time, range(1000)):
        nearest = int(np.linalg.norm(places - position, axis=1).argmin())
        sensed = {
            topics.VEHICLE_STATUS: data.Status(now, "flying"),
            topics.ODOMETRY: data.Odometry(now, position, rotation(yaw=yaw), velocity),
            topics.BATTERY: data.Battery(now, 1.0),
            topics.FRONT_INFO: data.Calibration(now, route.camera),
            topics.FIX: route.relative_to(nearest, data.Pose(now, position, yaw)),
        }
        for message in sensed.items():
            runner.deliver(Message(*message))
        sent = dict(runner.tick(now))
        state, command = sent[topics.MISSION_STATE].state, sent[topics.COMMAND]
        if state not in ("hovering", legs[-1][0]):
            legs.append((state, position))
        if state == "landing":
            break
        velocity = velocity + 0.3 * (command.velocity - velocity)
        position = position + rotation(yaw=yaw) @ velocity * TICK_S
        yaw += command.yaw_rate * TICK_S
    states, starts = zip(*legs[1:], strict=True)
    assert states == (*["following", "returning"] * 2, "following", "landing")
    np.testing.assert_allclose(starts, [places[0], places[-1]] * 3, atol=0.5)
    assert route.keyframes.tobytes() == stored
