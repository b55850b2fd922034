"""The mission and the vehicle's stage together, round a point mass and made-up behaviours."""

import math

import numpy as np

from drone_stack.core import data, topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Command, Request, Status
from drone_stack.core.stage import TICK_S, Message, Stage
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.stage import MissionStage
from drone_stack.navigation.mission.steps import Mission
from drone_stack.navigation.mission.watch import GUIDANCE, OFF_ROUTE
from drone_stack.pipeline.runner import Runner
from drone_stack.vehicles.contract import AIRBORNE, Vehicle
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.stage import VehicleStage

CAMERA = Camera.from_fov(320, 240, math.pi / 2)
ROUTE = Mission.of("take_off", "follow_route", "land_here")
EPOCH_S = 1.8e9


class PointMass(Vehicle):
    sensors = ()
    status = "landed"

    def __init__(self):
        self.position, self.velocity, self.drift = np.zeros(3), np.zeros(3), np.zeros(3)
        self.offset, self.charge, self.silent, self.image = np.zeros(3), 1.0, set(), None

    def sense(self, now):
        if self.status != "flying":
            self.velocity = np.array([0, 0, {"taking_off": 2, "landing": -2}.get(self.status, 0)])
        self.position = self.position + (self.velocity + self.drift) * TICK_S
        if self.status == "taking_off" and self.position[2] >= 2:
            self.status = "flying"
        if self.status == "landing" and self.position[2] <= 0:
            self.status = "landed"
        sensed = {
            topics.ODOMETRY: data.Odometry(
                now, self.position + self.offset, np.eye(3), self.velocity
            ),
            topics.RANGE: data.Range(now, self.position[2]),
            topics.BATTERY: data.Battery(now, self.charge),
            topics.POSE: data.Pose(now, self.position, 0.0),
            topics.PATH: data.Track(now, np.array([[0, 0, 2.0], [500, 0, 2]])),
            topics.FIX: data.Fix(now),
            topics.COLLISION: data.Fraction(now, 0.0),
            topics.FRONT_INFO: data.Calibration(now, CAMERA),
            topics.DOWN_INFO: data.Calibration(now, CAMERA),
        }
        if self.image is not None:
            sensed[topics.FRONT_IMAGE] = data.Frame(now, self.image)
        return [Message(*each) for each in sensed.items() if each[0] not in self.silent]

    def takeoff(self):
        self.status = "taking_off"

    def move(self, command):
        self.velocity = command.velocity

    def land(self):
        self.status = "landing" if self.status in AIRBORNE else self.status

    def break_off(self):
        self.status = "flying"

    def cut_motors(self):
        self.status = "crashed"

    def close(self):
        pass


class Behaviours(Stage):
    velocity, status, alive = np.array([3.0, 0, 0]), "working", True

    def step(self, now, inbox):
        for behaviour in (GUIDANCE, *OFF_ROUTE.values()) if self.alive else ():
            yield Message(behaviour.command, Command(now, self.velocity))
            yield Message(behaviour.status, Status(now, self.status))


class Flight:
    """On a real vehicle's clock: it starts far from 0, and its ticks jitter."""

    def __init__(
        self, mission=ROUTE, at_once=True, shadow=False, taught_with=None, down=False, **limits
    ):
        self.drone, self.behaviours, self.ticks = PointMass(), Behaviours(), 0
        self.mission = MissionStage(
            mission,
            MissionSettings(**limits),
            at_once,
            can_find_ground=down,
            shadow=shadow,
            taught_with=taught_with,
        )
        self.vehicle = VehicleStage(self.drone, VehicleSettings(), shadow)
        self._runner = Runner([self.vehicle, self.behaviours, self.mission])

    def run(self, seconds=TICK_S, *requests, sticks=None):
        """The mission's state after so long; the requests and the sticks come on every tick."""
        for _ in range(round(seconds / TICK_S)):
            now = EPOCH_S + TICK_S * self.ticks + 0.02 * math.sin(2.4 * self.ticks)
            self.ticks += 1
            for topic in requests:
                self._runner.deliver(Message(topic, Request(now)))
            if sticks:
                self._runner.deliver(Message(topics.TELEOP_COMMAND, sticks))
            self.sent = dict(self._runner.tick(now))
        status = self.sent.get(topics.MISSION_STATE, Status(now, "dead"))
        self.detail = status.detail
        return status.state

    def kill_mission(self):
        self.mission.step = lambda now, inbox: ()
