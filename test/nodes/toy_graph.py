"""A closed loop in which one late, lost or repeated message changes all that follows."""

import random
import time

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Frame, Odometry, Request, Status
from drone_stack.core.errors import DroneStackError
from drone_stack.core.settings import Section, setting
from drone_stack.core.stage import TICK_S, Message, Stage


class ToySettings(Section):
    gain: float = setting(1.0, "", "Unused")


class Cart(Stage):
    inputs = (topics.COMMAND, topics.VEHICLE_LAND)
    outputs = (topics.ODOMETRY, topics.FRONT_IMAGE, topics.VEHICLE_STATUS)

    def __init__(self):
        self.x, self.state = 0.0, "flying"

    def step(self, now, inbox):
        self.x += sum(command.velocity[0] for command in inbox.new(topics.COMMAND))
        if inbox.new(topics.VEHICLE_LAND):
            self.state = "landed"
        image = np.full((720, 960, 3), round(self.x * 7) % 251, np.uint8)
        yield Message(topics.FRONT_IMAGE, Frame(now, image))
        yield Message(topics.ODOMETRY, Odometry(now, np.r_[self.x, 0, 0], np.eye(3), np.zeros(3)))
        yield Message(topics.VEHICLE_STATUS, Status(now, self.state))


class Eye(Stage):
    inputs = (topics.FRONT_IMAGE,)
    outputs = (topics.GUIDANCE_COMMAND,)
    trigger = topics.FRONT_IMAGE

    def step(self, now, inbox):
        time.sleep(random.choice([0, 0, 0, 0, 0, 1.5 * TICK_S]))  # a loaded machine
        frame = inbox.latest(topics.FRONT_IMAGE)
        speed = 1.0 + frame.image[-1, -1, 0]
        yield Message(topics.GUIDANCE_COMMAND, Command(frame.stamp, np.r_[speed, 0, 0]))


class Witness(Stage):
    """It reads ahead of its turn, and a state has no stamp of its own."""

    inputs = (topics.ODOMETRY, topics.VEHICLE_STATUS)
    outputs = (topics.GUIDANCE_STATUS,)

    def step(self, now, inbox):
        stamps = [round(datum.stamp, 6) for topic in self.inputs for datum in inbox.new(topic)]
        yield Message(topics.GUIDANCE_STATUS, Status(now, str(stamps)))


class Pilot(Stage):
    inputs = (topics.GUIDANCE_COMMAND, topics.LAND)
    outputs = (topics.COMMAND, topics.VEHICLE_LAND, topics.MISSION_STATE)

    def step(self, now, inbox):
        fresh = inbox.age(topics.GUIDANCE_COMMAND, now) < 0.25
        if fresh:
            yield Message(topics.COMMAND, inbox.latest(topics.GUIDANCE_COMMAND))
        yield Message(topics.MISSION_STATE, Status(now, "following" if fresh else "holding"))
        if inbox.new(topics.LAND):
            yield Message(topics.VEHICLE_LAND, Request(now))


class Ailing(Stage):
    inputs = (topics.ODOMETRY,)

    def step(self, now, inbox):
        raise DroneStackError("keyframes.zip is damaged")


def broken():
    raise DroneStackError("model.tflite is cut short")


STAGES = {"vehicle": Cart, "locator": Eye, "guidance": Witness, "mission": Pilot}
