"""Reactive flight: follow the model's steering, slow down with risk, and turn out of corners."""

import math

import numpy as np

from drone_stack.core.data import Clearance, Command
from drone_stack.core.geometry import Array, limit_norm, wrap_angle
from drone_stack.core.settings import Section, setting
from drone_stack.navigation.steering.backtrack import Backtrack
from drone_stack.navigation.steering.memory import Place, Surroundings, Trail, free_runs
from drone_stack.perception.steering.judgement import YAW_GAIN, Judgement

BEARINGS = np.radians(np.arange(-90, 91, 5.0))
ENOUGH_RUN_M = 2.0
RUN_WORTH = 0.5  # radians away from the model's steering that a metre of free run is worth
STOP_RUN_M = 0.5  # of free run that is left when the drone has stopped
LEAVE_RUN_M = 0.8  # and that a turn out must find
PUSH_M = 0.35  # beyond the radius, within which things push the drone away
MAX_SLIP_RAD = math.radians(25)  # between nose and travel, so that the camera sees the way
SQUEEZE_M_S = 0.6  # through a gap that leaves no wide berth
SPEED_STEP_M_S = 0.35  # from one frame to the next: a leap would tilt the camera at the floor
STOPPED_M_S = 0.15
CORNERED_S = 0.9
TURN_OUT_RAD_S = 1.2
FIRST_TRY_RAD = math.radians(80)  # to one side, before the other is tried and then the way back
MAX_TURN_OUT_RAD = 3 * math.pi


class SteeringSettings(Section):
    model: str = setting("", "", "A steering model file; empty for the shipped one")
    speed: float = setting(1.5, "m/s", "Speed with a clear way ahead", gt=0, le=5)
    creep_speed: float = setting(0.4, "m/s", "Speed at high risk where room is seen", ge=0, le=1)
    max_yaw_rate: float = setting(1.5, "rad/s", "Fastest turn", gt=0, le=3)
    radius: float = setting(0.25, "m", "Half the drone's width, plus a margin", gt=0, le=2)
    reaction: float = setting(0.5, "s", "From a frame's capture until braking bites", ge=0, le=3)
    braking: float = setting(2.0, "m/s²", "Deceleration to count on", gt=0, le=10)
    stuck_after: float = setting(45.0, "s", "Time with no new ground before giving up", gt=0)
    max_age: float = setting(0.5, "s", "Oldest frame or odometry to fly on", gt=0, le=2)


def stoppable_speed(run_m: float, reaction_s: float, braking: float) -> float:
    """The speed v at which v * reaction + v² / (2 * braking) uses up the run."""
    return braking * (math.sqrt(reaction_s**2 + 2 * max(run_m, 0) / braking) - reaction_s)


class Controller:
    """Flies any judge. One that predicts no clearance is flown on yaw rate and risk alone."""

    def __init__(self, settings: SteeringSettings, now: float) -> None:
        self._settings = settings
        self._surroundings, self._trail = Surroundings(), Trail()
        self._backtrack = Backtrack(self._trail)
        self._moved_at = self._new_ground_at = now
        self._last: Place | None = None
        self._reckoned = np.zeros(2)
        self._speed = 0.0
        self._leaning = 0.0  # the side that recent frames have favoured; positive is left
        self._turning_out = 0.0  # 1 to the left, -1 to the right
        self._turned_rad = 0.0

    @property
    def activity(self) -> str:
        return "turning out" if self._turning_out else "retracing" * self._backtrack.retracing

    def stuck(self, now: float) -> str | None:
        if self._turned_rad > MAX_TURN_OUT_RAD:
            return "stuck: no way out in any direction"
        if now - self._new_ground_at > self._settings.stuck_after:
            return f"stuck: no new ground for {self._settings.stuck_after:g} s"
        return None

    def command(
        self,
        now: float,
        judgement: Judgement,
        clearance: Clearance | None,
        seen_from: Place,
        here: Place,
    ) -> Command:
        settings = self._settings
        on_trail = self._reckon(now, here)
        # The drone has gone on turning since the frame was taken.
        bearing = judgement.yaw_rate / YAW_GAIN - wrap_angle(here.yaw - seen_from.yaw)
        speed, travel, push = settings.speed * (1 - judgement.collision), 0.0, np.zeros(2)
        if clearance is not None:
            self._surroundings.add(clearance, seen_from)
            points = self._surroundings.around(here)
            push = _push_away(points, settings.radius + PUSH_M)
            aim = self._backtrack.aim(clearance, on_trail._replace(yaw=seen_from.yaw), on_trail)
            bearing = wrap_angle(aim.yaw - here.yaw) if aim else bearing
            if aim and not aim.distance_m:
                self._moved_at, self._turning_out, self._speed = now, 0.0, 0.0
                return self._limited(now, push, 2 * YAW_GAIN * bearing)
            runs = free_runs(points, BEARINGS, settings.radius)
            wide_runs = free_runs(points, BEARINGS, settings.radius + PUSH_M)
            bearing = _best_bearing(0.0 if self._turning_out else bearing, runs, wide_runs)
            slip = min(MAX_SLIP_RAD, clearance.last_bearing_rad, -clearance.first_bearing_rad)
            travel = float(np.clip(bearing, -slip, slip))
            run = float(np.interp(travel, BEARINGS, runs))
            run -= LEAVE_RUN_M if self._turning_out else STOP_RUN_M
            speed = min(
                max(speed, min(settings.creep_speed, settings.speed)),
                stoppable_speed(run, settings.reaction, settings.braking),
                SQUEEZE_M_S + 0.5 * float(np.interp(travel, BEARINGS, wide_runs)),
                self._speed + SPEED_STEP_M_S,
            )
        speed *= max(math.cos(bearing), 0.0) ** 2
        self._leaning += 0.2 * (bearing - self._leaning)
        self._watch_for_corner(now, speed)
        self._speed = 0.0 if self._turning_out else speed
        velocity = self._speed * np.array([math.cos(travel), math.sin(travel)]) + push
        return self._limited(
            now, velocity, self._turning_out * TURN_OUT_RAD_S or YAW_GAIN * bearing
        )

    def _limited(self, now: float, velocity: Array, yaw_rate: float) -> Command:
        settings = self._settings
        yaw_rate = float(np.clip(yaw_rate, -settings.max_yaw_rate, settings.max_yaw_rate))
        return Command(now, np.append(limit_norm(velocity, settings.speed), 0.0), yaw_rate)

    def _reckon(self, now: float, here: Place) -> Place:
        """The place on the trail. What odometry reports during a stop is mostly its own drift."""
        last, self._last = self._last or here, here
        if self._speed > 0:
            self._reckoned = self._reckoned + here.position - last.position
        if self._turning_out:
            turned_rad = self._turned_rad + abs(wrap_angle(here.yaw - last.yaw))
            if self._turned_rad < FIRST_TRY_RAD <= turned_rad:
                self._turning_out *= -1
            self._turned_rad = turned_rad
        place = Place(self._reckoned, here.yaw)
        if not self._backtrack.retracing and self._trail.add(place):
            self._new_ground_at = now
        return place

    def _watch_for_corner(self, now: float, speed: float) -> None:
        """A turn out ignores the model's steering, which would dither between two walls."""
        stopped = min(STOPPED_M_S, self._settings.speed / 4)
        if speed > (1.5 * stopped if self._turning_out else stopped):
            self._moved_at, self._turning_out, self._turned_rad = now, 0.0, 0.0
        elif not self._turning_out and now - self._moved_at > CORNERED_S:
            self._turning_out = math.copysign(1.0, self._leaning)
            self._backtrack.abandon()


def _best_bearing(wanted: float, runs: Array, wide_runs: Array) -> float:
    """`wide_runs` keep a wider berth, which matters at corners: they leave the view early."""
    reach = np.minimum(runs, ENOUGH_RUN_M) + np.minimum(wide_runs, ENOUGH_RUN_M)
    merit = RUN_WORTH * reach - np.abs(BEARINGS - wanted)
    return float(BEARINGS[merit.argmax()])


def _push_away(points: Array, reach_m: float) -> Array:
    """A velocity away from what is nearest on the left and on the right, which cancels in a gap."""
    push = np.zeros(2)
    for side in (points[points[:, 1] >= 0], points[points[:, 1] < 0]):
        distances = np.hypot(*side.T)
        if len(side) and (distance := distances.min()) < reach_m:
            push -= side[distances.argmin()] / max(distance, 0.01) * 1.5 * (reach_m - distance)
    return limit_norm(push, 0.4)
