"""A scripted person at the sticks. Like a person, it sees where the drone really is."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drone_stack.core.data import Command, Odometry
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, arc_lengths, heading, rotation, wrap_angle
from drone_stack.core.stage import TICK_S, Message, tick_time
from drone_stack.simulation.scenario import TEACHING_FLIGHT, Scenario
from drone_stack.simulation.simulator import Simulator

ACCELERATION = 1.0  # m/s², at the start and the end
REACTION_S = 0.3  # of the vehicle, which the pilot allows for
PAUSE_S = 10.0


@dataclass(frozen=True)
class Habits:
    """How unevenly the pilot flies."""

    pace_swing: float = 0.0  # share by which the speed rises and falls
    pauses: tuple[float, ...] = ()  # shares of the course at which to hover and look round


STEADY = Habits()
UNEVEN = Habits(pace_swing=0.6, pauses=(0.3, 0.7))


class ScriptedPilot:
    def __init__(self, simulator: Simulator, habits: Habits = STEADY) -> None:
        self._simulator, self._habits = simulator, habits
        course = simulator.world.course
        if course is None:
            raise DroneStackError(f"the {simulator.scenario.world} world has no course to record")
        self._speed = course.teaching_speed
        self._along = arc_lengths(course.points)
        tangents = np.gradient(course.points, axis=0)
        yaws = np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))
        left, up, turn = self._wobbles(simulator.scenario)
        offsets = np.column_stack([-0.8 * left * np.sin(yaws), 0.8 * left * np.cos(yaws), 0.6 * up])
        self._points = course.points + course.wobble_m * offsets
        self._yaws = yaws + np.radians(2) * turn
        self._pauses = [share * self._along[-1] for share in habits.pauses]
        self._paused_s = 0.0
        self._progress = 0.0
        self._started = False

    @property
    def progress(self) -> float:
        return float(self._progress / self._along[-1])

    @property
    def arrived(self) -> bool:
        return bool(self._progress >= self._along[-1] - 0.02)

    @property
    def finished(self) -> bool:
        return self._started and not self._simulator.drone.airborne

    def fly(self, now: float) -> None:
        """Move the sticks for one tick."""
        drone = self._simulator.drone
        if not self._started:
            self._started = True
            drone.takeoff()
        elif self.arrived:
            drone.land()
        elif drone.mode == "flying":
            drone.command(self.sticks(drone.truth(now)))

    def _wobbles(self, scenario: Scenario) -> Array:
        """Three smooth signals of unit variance, which swing every 3 to 8 seconds of flight."""
        rng = scenario.flight_rng("wobble")
        wavelengths = self._speed * rng.uniform(3, 8, (3, 4, 1))
        waves = np.sin(2 * np.pi * (self._along / wavelengths + rng.random((3, 4, 1))))
        return np.asarray(waves.sum(axis=1) / np.sqrt(2))

    def sticks(self, truth: Odometry) -> Command:
        """Once a tick in flight."""
        here, stop = self._progress, [*self._pauses, self._along[-1]][0]
        swing = 1 + self._habits.pace_swing * np.sin(here / self._speed / 2.5)
        ramp = np.sqrt(2 * ACCELERATION * max(min(here + 0.02, stop - here), 0))
        speed, look = min(self._speed * swing, ramp), 0.0
        if self._pauses and here >= stop - 0.02:
            self._paused_s += TICK_S
            look = np.sin(2 * np.pi * self._paused_s / PAUSE_S)  # a radian to each side
            if self._paused_s >= PAUSE_S:
                self._pauses, self._paused_s = self._pauses[1:], 0.0
        self._progress += speed * TICK_S

        delay = REACTION_S + self._simulator.world.airframe.command_delay_s
        gain, soon, yaw = 0.45 / delay, here + speed * delay, heading(truth.attitude)
        ahead = (self._point(soon + speed * TICK_S) - self._point(soon)) / TICK_S
        velocity = ahead + gain * (self._point(here) - truth.position)
        yaws = np.interp([here, soon, soon + speed * TICK_S], self._along, self._yaws)
        yaw_rate = (yaws[2] - yaws[1]) / TICK_S + gain * wrap_angle(yaws[0] + look - yaw)
        yaw_then = yaw + yaw_rate * (delay - REACTION_S)
        return Command(truth.stamp, velocity @ rotation(yaw=yaw_then), float(yaw_rate))

    def _point(self, along: float) -> Array:
        return np.array([np.interp(along, self._along, axis) for axis in self._points.T])


def piloted_flight(
    simulator: Simulator, pilot: ScriptedPilot, cameras: tuple[str, ...]
) -> Iterator[tuple[float, list[Message]]]:
    """Each tick's time and messages, from the pad to touchdown."""
    for tick in itertools.count():
        now = tick_time(tick)
        yield now, simulator.advance(now, cameras)
        if pilot.finished:
            return
        pilot.fly(now)


def teaching_scenario(scenario: Scenario) -> Scenario:
    """The calm, clear flight that taught this scenario's world."""
    layout = scenario.model_dump(include={"world", "seed", "length", "gates", "textures"})
    return Scenario(**layout, flight=TEACHING_FLIGHT)


def reference_track(scenario: Scenario) -> Array:
    """The teaching flight's true track (n, 3), flown again from the seed. For scoring only."""
    simulator = Simulator(teaching_scenario(scenario))
    flight = piloted_flight(simulator, ScriptedPilot(simulator), cameras=())
    return np.array([simulator.drone.truth(now).position for now, _ in flight])
