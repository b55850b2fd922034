"""The stage alone, shown the shipped route's own keyframes."""

import math

import numpy as np
import pytest

from drone_stack.core import data, topics
from drone_stack.core.camera import LEVEL_FROM_OPTICAL, Camera
from drone_stack.core.files import shipped
from drone_stack.core.geometry import rotation
from drone_stack.core.stage import Message
from drone_stack.navigation.avoidance import things
from drone_stack.navigation.avoidance.lane import Lane
from drone_stack.navigation.avoidance.pilot import WAITING
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.avoidance.stage import Avoidance
from drone_stack.perception.locator.store import open_route
from drone_stack.perception.obstacles.parallax import Depth
from drone_stack.perception.obstacles.views import STRIP, Strip, View
from drone_stack.pipeline.runner import Runner

KEYFRAME, CRUISE = 12, 3.0


@pytest.fixture(scope="module")
def route():
    return open_route(shipped("models", "demo_route"))


class Standing:
    """A drone that stays where a keyframe was taken, while guidance says go. Ticks are skipped."""

    def __init__(self, route, state="waiting", cruise=CRUISE, **settings):
        self._route, self._cruise, self._now = route, cruise, 1.8e9
        self._runner = Runner([Avoidance(route, AvoidanceSettings(**settings))])
        self._path = Lane(route, AvoidanceSettings()).path
        self.shown(route.image(KEYFRAME), state=state)

    def shown(self, image, seconds=0.2, state="following"):
        """The status and the speed ahead, after so long."""
        row = self._route.keyframes[KEYFRAME]
        position, attitude = row["position"], rotation(*row["roll_pitch"], row["yaw"])
        progress = self._path.nearest(position, 0, 50) / self._path.length
        for _ in range(round(seconds / 0.2)):
            now = self._now = self._now + 0.2
            heard = {
                topics.DENOISED: data.Frame(now, image),
                topics.FRONT_INFO: data.Calibration(now, self._route.camera),
                topics.ODOMETRY: data.Odometry(now, position, attitude, np.zeros(3)),
                topics.POSE: data.Pose(now, position, float(row["yaw"])),
                topics.PROGRESS: data.Fraction(now, progress),
                topics.GUIDANCE_COMMAND: data.Command(now, np.array([self._cruise, 0, 0])),
                topics.GUIDANCE_STATUS: data.Status(now, "working"),
                topics.MISSION_STATE: data.Status(now, state),
            }
            for message in heard.items():
                self._runner.deliver(Message(*message))
            sent = dict(self._runner.tick(now))
        return sent[topics.AVOIDANCE_STATUS], sent[topics.AVOIDANCE_COMMAND].velocity[0]


def test_it_waits_for_what_looms_without_a_depth_and_goes_on_once_that_has_left(route):
    drone, taught = Standing(route, detour_m=0, wait_s=8), route.image(KEYFRAME)
    blocked, width = taught.copy(), taught.shape[1]
    blocked[:, round(0.4 * width) : round(0.6 * width)] = (150, 40, 120)
    assert drone.shown(taught, 1)[1] == CRUISE
    status, speed = drone.shown(blocked, 3)
    assert (status.detail, speed) == (WAITING, pytest.approx(0, abs=0.1))
    assert drone.shown(taught, 2)[1] < 0.1 and drone.shown(taught, 12)[1] == CRUISE
    assert drone.shown(blocked, 8)[0].state == "working"
    assert drone.shown(blocked, 1)[0].state == "blocked"


def test_after_a_pilot_has_flown_it_no_longer_makes_for_its_waiting_place(route):
    drone, taught = Standing(route, detour_m=0), route.image(KEYFRAME)
    blocked, width = taught.copy(), taught.shape[1]
    blocked[:, round(0.35 * width) : round(0.65 * width)] = (150, 40, 120)
    assert drone.shown(blocked, 3)[0].detail == WAITING
    drone.shown(taught, 1)
    drone.shown(taught, state="piloted")
    assert drone.shown(taught)[1] == CRUISE


def test_it_slows_for_what_hides_the_route_however_far_that_seems(route, monkeypatch):
    monkeypatch.setattr(things, "depth_of", lambda *_: Depth(13.0, 0.2, 11.0))
    drone, taught = Standing(route, cruise=5.6), route.image(KEYFRAME)
    blocked, width = taught.copy(), taught.shape[1]
    blocked[:, round(0.3 * width) : round(0.5 * width)] = (150, 40, 120)  # the route bends left
    assert drone.shown(taught, 1)[1] == 5.6
    assert 1.6 <= drone.shown(blocked, 2)[1] < 2.2  # the part across the route stays whole


@pytest.mark.parametrize("grey", [0, 250])
def test_one_black_or_dazzled_frame_stops_it(route, grey):
    drone, taught = Standing(route), route.image(KEYFRAME)
    noise = np.random.default_rng(0).integers(grey, grey + 6, taught.shape, dtype=np.uint8)
    status, speed = drone.shown(noise)
    assert (status.state, speed) == ("blind", 0)
    assert drone.shown(taught)[1] == CRUISE


def test_restarted_in_flight_it_leads_nowhere(route):
    status, speed = Standing(route, "following").shown(route.image(KEYFRAME))
    assert (status.state, speed) == ("failed", 0)


@pytest.mark.parametrize("bearing", [-2.0, -0.6, 0.1, 0.6])
def test_a_strip_stays_in_a_narrow_frame_wherever_the_route_bends(bearing):
    camera, turned = Camera.from_fov(320, 240, math.radians(55)), rotation(yaw=3.0)
    view = View(np.zeros((240, 320, 3)), camera, np.zeros(3), turned @ LEVEL_FROM_OPTICAL)
    strip = Strip.towards(view, turned @ rotation(yaw=bearing)[:, 0])
    middle = strip.points(np.array([[STRIP.cx + aside, STRIP.cy] for aside in (-40, 0, 40)]), 1.0)
    assert view.sees(middle).all() and np.sign((middle[1] @ turned)[1]) == np.sign(bearing)
