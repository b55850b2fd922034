"""The rigid body in its world: flight modes, forces and contacts."""

import math
from collections import deque

import mujoco
import numpy as np

from drone_stack.core.data import Command, Odometry
from drone_stack.core.geometry import GRAVITY, Array, limit_norm, rotation, wxyz_from_rotation
from drone_stack.simulation.airframe import HALF_HEIGHT_M
from drone_stack.simulation.autopilot import Autopilot
from drone_stack.simulation.scene import HIDDEN_GROUP, PHYSICS_STEP_S, World

AIR_DENSITY = 1.225  # kg/m³
CLIMB_SPEED, DESCENT_SPEED = 1.0, 0.7  # m/s, in take-off and landing
CRASH_SPEED = 1.5  # m/s into anything but a gate, which is light
SAME_CONTACT_S = 1.0
ENDURANCE_S = 1200.0  # in a hover
RAY_GROUPS = np.array([group != HIDDEN_GROUP for group in range(6)], np.uint8)


class Drone:
    """`mode` is landed, taking_off, flying, landing or crashed."""

    def __init__(self, world: World) -> None:
        self.world, self._model = world, world.model
        self.data = mujoco.MjData(world.model)
        self._body = self._model.body("drone").id
        self._geom = self._model.geom("drone:0").id
        self._inertia = self._model.body_inertia[self._body].copy()
        self._autopilot = Autopilot()
        self._pending: deque[tuple[float, Command]] = deque()
        self._command = Command(0.0)
        self._last_touch: dict[str, float] = {}
        self._takeoff_z = 0.0
        self.mode = "landed"
        self.charge = 1.0
        self.contacts: list[str] = []  # labels of what was hit, in order
        self.landed_on: str | None = None
        self.specific_force = np.array([0.0, 0.0, GRAVITY])  # body frame

    @property
    def time(self) -> float:
        return float(self.data.time)

    @property
    def airborne(self) -> bool:
        return self.mode in ("taking_off", "flying", "landing")

    @property
    def rates(self) -> Array:
        return np.array(self.data.qvel[3:6])

    def truth(self, stamp: float) -> Odometry:
        attitude = self._attitude()
        return Odometry(stamp, self.data.qpos[:3].copy(), attitude, self.data.qvel[:3] @ attitude)

    def place(self, position: Array, yaw: float, flying: bool = False) -> None:
        """Stand on the ground at `position`, or hover there."""
        self.data.qpos[:3] = position + np.array([0, 0, 0 if flying else HALF_HEIGHT_M])
        self.data.qpos[3:7] = wxyz_from_rotation(rotation(yaw=yaw))
        self.data.qvel[:] = 0
        self.mode = "flying" if flying else "landed"
        mujoco.mj_forward(self._model, self.data)

    def ray(self, origin: Array, direction: Array) -> float:
        """Distance to the first visible surface; inf if there is none."""
        hit = np.zeros(1, np.int32)
        distance = mujoco.mj_ray(self._model, self.data, origin, direction, RAY_GROUPS, 1, -1, hit)
        return float(distance) if distance >= 0 else math.inf

    def surface_under(self, position: Array) -> str:
        """The label of what a drone at rest there stands on."""
        for sunk_m in np.arange(0.01, self.world.airframe.radius_m, 0.01):  # it may stand tilted
            self.place(position - np.array([0, 0, HALF_HEIGHT_M + sunk_m]), 0.0)
            if self.data.ncon:
                break
        deepest_first = self.data.contact.geom[self.data.contact.dist.argsort()]
        touched = (self.world.labels[geom] for geom in deepest_first.ravel())
        return next((label for label in touched if label != "drone"), "nothing")

    def takeoff(self) -> None:
        if self.mode == "landed":
            self.mode, self.landed_on, self._autopilot = "taking_off", None, Autopilot()
            self._takeoff_z = self.data.qpos[2] + self.world.airframe.takeoff_height_m

    def land(self) -> None:
        if self.airborne:
            self.mode = "landing"

    def break_off(self) -> None:
        if self.airborne:
            self.mode, self._command = "flying", Command(self.time)

    def cut_motors(self) -> None:
        if self.airborne:
            self.mode = "crashed"

    def command(self, command: Command) -> None:
        self._pending.append((self.time + self.world.airframe.command_delay_s, command))

    def step(self, wind: Array, speed_scale: float, speed_bias: Array) -> None:
        """One physics step. The loop closes on the vehicle's flawed estimate of its velocity."""
        if self.mode == "landed":
            self.data.time += PHYSICS_STEP_S
            self.specific_force = GRAVITY * self._attitude()[2]
            return
        airframe, attitude, velocity = self.world.airframe, self._attitude(), self.data.qvel[:3]
        airflow = wind - velocity
        drag_per_speed = 0.5 * AIR_DENSITY * airframe.drag_area_m2 / airframe.mass_kg
        acceleration, turn = drag_per_speed * math.hypot(*airflow) * airflow, np.zeros(3)
        if self.airborne:
            wanted, yaw_rate = self._setpoint(attitude)
            error = wanted - speed_scale * velocity - speed_bias
            thrust, turn = self._autopilot.update(
                error, yaw_rate, attitude, self.data.qvel[3:6], PHYSICS_STEP_S
            )
            acceleration += thrust * attitude[:, 2]
            used = (thrust / GRAVITY) ** 1.5 * PHYSICS_STEP_S / ENDURANCE_S
            self.charge = max(self.charge - used, 0.0)
        self.specific_force = acceleration @ attitude
        self.data.qfrc_applied[:3] = airframe.mass_kg * acceleration
        self.data.qfrc_applied[3:6] = self._inertia * turn
        speed = math.hypot(*velocity)
        mujoco.mj_step(self._model, self.data)
        if self.data.ncon and self.airborne:
            self._touch(speed)
        if self.charge == 0 or attitude[2, 2] < 0:
            self.cut_motors()

    def _attitude(self) -> Array:
        matrix = np.empty(9)
        mujoco.mju_quat2Mat(matrix, self.data.qpos[3:7])
        return matrix.reshape(3, 3)

    def _setpoint(self, attitude: Array) -> tuple[Array, float]:
        while self._pending and self._pending[0][0] <= self.time + 1e-6:
            self._command = self._pending.popleft()[1]
        if self.mode == "taking_off":
            remaining = self._takeoff_z - self.data.qpos[2]
            if remaining < 0.1:
                self.mode = "flying"
            return np.array([0, 0, min(CLIMB_SPEED, 0.2 + 1.5 * remaining)]), 0.0
        if self.mode == "landing":
            return np.array([0, 0, -DESCENT_SPEED]), 0.0
        level = rotation(yaw=math.atan2(attitude[1, 0], attitude[0, 0]))
        velocity = limit_norm(self._command.velocity, self.world.airframe.max_speed)
        return level @ velocity, self._command.yaw_rate

    def _touch(self, speed: float) -> None:
        for pair, frame in zip(self.data.contact.geom, self.data.contact.frame, strict=True):
            label = self.world.labels[pair[0] if pair[1] == self._geom else pair[1]]
            from_above, gentle = abs(frame[2]) > 0.7, speed < CRASH_SPEED
            if self.mode == "taking_off" and from_above:
                continue
            if self.mode == "landing" and from_above and gentle and label != "person":
                self.mode, self.landed_on = "landed", label
                self.data.qvel[:] = 0
                return
            if self.time - self._last_touch.get(label, -math.inf) > SAME_CONTACT_S:
                self.contacts.append(label)
            self._last_touch[label] = self.time
            if not gentle and not label.startswith("gate"):
                self.mode = "crashed"
