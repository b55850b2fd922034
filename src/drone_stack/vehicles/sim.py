"""The simulator as a vehicle."""

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.stage import Message
from drone_stack.simulation.pilot import ScriptedPilot
from drone_stack.simulation.simulator import Simulator
from drone_stack.vehicles.contract import Vehicle

PILOT_READY_S = 0.5
SENSORS = (
    *(topics.FRONT_IMAGE, topics.FRONT_INFO, topics.DOWN_IMAGE, topics.DOWN_INFO),
    *(topics.IMU, topics.ODOMETRY, topics.RANGE, topics.BATTERY),
    *(topics.TRUE_ODOMETRY, topics.TRUE_CONTACT),
)


class SimVehicle(Vehicle):
    sensors = SENSORS

    def __init__(self, simulator: Simulator, cameras: tuple[str, ...] = ("front", "down")) -> None:
        self._simulator, self._drone = simulator, simulator.drone
        self.cameras = cameras
        if cameras:
            _ = simulator.renderer  # a missing EGL is reported before take-off

    def sense(self, now: float) -> list[Message]:
        return self._simulator.advance(now, self.cameras)

    @property
    def status(self) -> str:
        return self._drone.mode

    def takeoff(self) -> None:
        self._drone.takeoff()

    def move(self, command: Command) -> None:
        self._drone.command(command)

    def land(self) -> None:
        self._drone.land()

    def break_off(self) -> None:
        self._drone.break_off()

    def cut_motors(self) -> None:
        self._drone.cut_motors()

    def close(self) -> None:
        self._simulator.close()


class PilotedSimVehicle(SimVehicle):
    """The scripted pilot flies the course by radio, until someone else moves the drone."""

    def __init__(self, simulator: Simulator) -> None:
        self._pilot: ScriptedPilot | None = ScriptedPilot(simulator)
        super().__init__(simulator)

    def sense(self, now: float) -> list[Message]:
        if self._pilot and now >= PILOT_READY_S:
            self._pilot.fly(now)
        return super().sense(now)

    def move(self, command: Command) -> None:
        self._pilot = None
        super().move(command)
