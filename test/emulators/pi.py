"""What a flying Pi is plugged into: an autopilot on UDP, and cameras as network streams.

`hello["radio"]` is a UDP port that takes JSON: `{"climb_to": 9}` has a pilot take off and hover
over the first walker, `{"switch": MODE}` is the pilot's mode switch, and any other key sets that
attribute of the autopilot. Each is answered with the state of things.
"""

import dataclasses
import json
import math
import socket
from contextlib import suppress

import numpy as np

from drone_stack.core import topics
from drone_stack.core.geometry import heading, limit_norm, rotation
from emulators.autopilots import AUTOPILOTS
from emulators.webcam import Webcam
from emulators.world import World, arguments

PILOT_SPEED = 3.0


def radio(hello, **orders):
    with socket.socket(type=socket.SOCK_DGRAM) as line:
        line.settimeout(10)
        line.sendto(json.dumps(orders).encode(), ("127.0.0.1", hello["radio"]))
        return json.loads(line.recv(65_535))


class Field:
    """The pilot, and a bystander who stands where the pilot will hover."""

    def __init__(self, simulator, autopilot):
        self._simulator, self._drone, self._autopilot = simulator, simulator.drone, autopilot
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self._spot, self._goal = self._drone.truth(0).position, None
        self._nearest_walker_m = math.inf  # while lower than 3 m, since the pilot let go

    def start_by_walker(self):
        first, *others = self._simulator.world.movers
        self._spot, facing = first.place(0.0)
        standing = dataclasses.replace(first, place=lambda _: (self._spot, facing))
        world = dataclasses.replace(self._simulator.world, movers=(standing, *others))
        self._simulator.world = world
        self._simulator.place(self._spot + rotation(yaw=facing) @ (3.0, 0, 0), facing)

    def step(self):
        autopilot, truth = self._autopilot, self._drone.truth(0)
        with suppress(BlockingIOError):
            orders, peer = self.socket.recvfrom(4096)
            for key, value in json.loads(orders).items():
                if key == "climb_to":
                    autopilot.arm()
                    self._goal = self._spot + np.array([0, 0, value])
                elif key == "switch":
                    autopilot.flip_switch(value)
                else:
                    setattr(autopilot, key, value)
            self.socket.sendto(json.dumps(self.state()).encode(), peer)
        low = truth.position[2] - self._spot[2] < 3
        if autopilot.mode == autopilot.PILOT_MODE and self._goal is not None:
            way = (self._goal - truth.position) * (not low, not low, 1)
            level = rotation(yaw=heading(truth.attitude))
            autopilot.sticks = limit_norm(1.5 * way, PILOT_SPEED) @ level
        elif self._goal is not None and low and self._drone.airborne:
            for mover in self._simulator.world.movers:
                gap_m = math.dist(mover.place(self._drone.time)[0][:2], truth.position[:2])
                self._nearest_walker_m = min(self._nearest_walker_m, gap_m)

    def state(self):
        autopilot, position = self._autopilot, self._drone.truth(0).position
        told = ("armed", "commands", "modes", "setpoints", "bad_setpoints", "greeted_by")
        return {key: getattr(autopilot, key) for key in told} | {
            "flight_mode": autopilot.mode,
            "from_goal_m": math.inf if self._goal is None else math.dist(self._goal, position),
            "nearest_walker_m": self._nearest_walker_m,
        }


def main():
    parser = arguments(__doc__)
    parser.add_argument("firmware", choices=AUTOPILOTS)
    parser.add_argument("--cameras", nargs="*", default=[], choices=topics.CAMERAS)
    parser.add_argument("--by-walker", action="store_true", help="Start beside one who stands")
    options = parser.parse_args()
    world = World(options)
    autopilot = AUTOPILOTS[options.firmware](world.drone)
    field = Field(world.simulator, autopilot)
    if options.by_walker:
        field.start_by_walker()
    webcams = {name: Webcam() for name in options.cameras}
    settings = {"front_camera": "", "down_camera": ""}
    for name, webcam in webcams.items():
        settings |= {f"{name}_camera": webcam.url, f"{name}_fov_deg": 90.0}
    hello = {"address": autopilot.address, "pi": settings, "radio": field.socket.getsockname()[1]}
    for now, messages in world.run(hello, tuple(webcams)):
        field.step()
        autopilot.step(now, messages)
        for name, webcam in webcams.items():
            if frame := dict(messages).get(topics.CAMERAS[name][0]):
                webcam.show(frame.image)
        world.notes = field.state()


if __name__ == "__main__":
    main()
