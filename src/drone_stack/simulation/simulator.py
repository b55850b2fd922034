"""One flight through one world: physics, sensors and cameras on a common clock."""

import math
from collections import deque
from functools import cached_property

import mujoco
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import Camera, body_from_optical
from drone_stack.core.data import Battery, Calibration, Frame, Odometry, Range, Status
from drone_stack.core.geometry import Array, heading, rotation, wxyz_from_rotation
from drone_stack.core.stage import Message
from drone_stack.simulation.airframe import FRAME_DELAY_S
from drone_stack.simulation.drone import Drone
from drone_stack.simulation.renderer import Renderer
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import PHYSICS_STEP_S, World
from drone_stack.simulation.sensors import DriftingSensors
from drone_stack.simulation.weather import Precipitation, Wind
from drone_stack.simulation.worlds import build_world

SENSOR_PERIOD_S = 0.05
MAX_RANGE_M = 40.0
RANGE_NOISE_M = 0.02
MOUNTS = {"front": body_from_optical(0.0), "down": body_from_optical(math.pi / 2)}


class Simulator:
    def __init__(self, scenario: Scenario, world: World | None = None) -> None:
        """`world` saves building the scenario's world again."""
        self.scenario = scenario
        self.world = world or build_world(scenario)
        self.drone = Drone(self.world)
        self._wind = Wind(scenario.wind, scenario.flight_rng("wind"))
        self._range_rng = scenario.flight_rng("range")
        self._precipitation: dict[str, Precipitation] = {}
        self._in_transit: deque[Message] = deque()
        self._samples = 0
        self._contacts_sent = 0
        ahead, left, turn_deg = scenario.upsets.start
        start = self.world.pad + rotation(yaw=self.world.pad_yaw) @ (ahead, left, 0)
        self.place(start, self.world.pad_yaw + math.radians(turn_deg))

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.world, self.drone.data)

    def place(self, position: Array, yaw: float, flying: bool = False) -> None:
        """Begin the flight somewhere else than on the pad."""
        self.drone.place(position, yaw, flying)
        rng = self.scenario.flight_rng("odometry")
        self._sensors = DriftingSensors(self.world.airframe, yaw, rng)

    def advance(self, now: float, cameras: tuple[str, ...] = ("front",)) -> list[Message]:
        """Run until `now`, expose `cameras`, and return what has reached the outside by then."""
        messages = []
        while (self._samples + 1) * SENSOR_PERIOD_S <= now + 1e-6:
            messages += self._sample()
        truth = self.drone.truth(now)
        distance = self.drone.ray(truth.position, -truth.attitude[:, 2])
        distance = distance if distance < MAX_RANGE_M else math.inf
        messages += [
            Message(topics.RANGE, Range(now, distance + self._range_rng.normal(0, RANGE_NOISE_M))),
            Message(topics.BATTERY, Battery(now, self.drone.charge)),
            Message(topics.TRUE_ODOMETRY, truth),
        ]
        for label in self.drone.contacts[self._contacts_sent :]:
            messages.append(Message(topics.TRUE_CONTACT, Status(now, "contact", label)))
        self._contacts_sent = len(self.drone.contacts)
        while self._in_transit and self._in_transit[0].datum.stamp + FRAME_DELAY_S <= now + 1e-6:
            messages.append(self._in_transit.popleft())
        for name in cameras:
            self._expose(name, truth)
        return messages

    def close(self) -> None:
        if "renderer" in self.__dict__:
            self.renderer.close()
            del self.renderer

    def _sample(self) -> list[Message]:
        drone, sensors = self.drone, self._sensors
        wind, bias = self._wind.at(drone.time), sensors.bias
        self._move_others()
        self._push()
        for _ in range(round(SENSOR_PERIOD_S / PHYSICS_STEP_S)):
            drone.step(wind, sensors.scale, bias)
        self._samples += 1
        truth = drone.truth(round(self._samples * SENSOR_PERIOD_S, 6))
        odometry, imu = sensors.measure(
            truth, drone.rates, drone.specific_force, SENSOR_PERIOD_S, drone.airborne
        )
        return [Message(topics.ODOMETRY, odometry), Message(topics.IMU, imu)]

    def _move_others(self) -> None:
        model, data = self.world.model, self.drone.data
        for mover in self.world.movers:
            index = model.body(mover.body).mocapid[0]
            data.mocap_pos[index], yaw = mover.place(self.drone.time)
            data.mocap_quat[index] = wxyz_from_rotation(rotation(yaw=yaw))
        if self.world.movers:
            mujoco.mj_kinematics(model, data)

    def _push(self) -> None:
        upsets, time = self.scenario.upsets, self.drone.time + 1e-6
        if upsets.push_at_s is not None and 0 <= time - upsets.push_at_s < 1:
            left = rotation(yaw=heading(self.drone.truth(time).attitude))[:, 1]
            self.drone.data.qpos[:3] += left * upsets.push_m * SENSOR_PERIOD_S

    def _expose(self, name: str, truth: Odometry) -> None:
        airframe = self.world.airframe
        camera = airframe.front_camera if name == "front" else airframe.down_camera
        if camera is not None:
            image_topic, info_topic = topics.CAMERAS[name]
            frame = Frame(truth.stamp, self._picture(name, camera, truth))
            self._in_transit.append(Message(info_topic, Calibration(truth.stamp, camera)))
            self._in_transit.append(Message(image_topic, frame))

    def _picture(self, name: str, camera: Camera, truth: Odometry) -> Array:
        blind = self.scenario.upsets.blind_s
        if name == "front" and blind and blind[0] <= truth.stamp < blind[1]:
            return np.zeros((camera.height, camera.width, 3), np.uint8)
        if name not in self._precipitation:
            rng = self.scenario.flight_rng(name)
            self._precipitation[name] = Precipitation(self.scenario.weather, camera, rng)
        view = self.renderer.colour_and_depth(camera, truth.position, truth.attitude @ MOUNTS[name])
        return self._precipitation[name].apply(*view)
