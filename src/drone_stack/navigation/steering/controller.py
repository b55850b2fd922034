"""Reactive flight: follow the model's steering, slow down with risk, and turn out of corners."""

import math
from collections import deque

import numpy as np

from drone_stack.core.data import Command
from drone_stack.core.geometry import Array, limit_norm, wrap_angle
from drone_stack.navigation.steering.floor_plan import Place
from drone_stack.navigation.steering.navigator import Course, Navigator, Sight
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.steering.judgement import YAW_GAIN, Judgement

SPEED_STEP_M_S = 0.35  # from one frame to the next: a leap would tilt the camera at the floor
STOPPED_M_S = 0.15
CORNERED_S = 0.9
TURN_OUT_RAD_S = 1.2
FIRST_TRY_RAD = math.radians(80)  # to one side, before the other is tried and then the way back
MAX_TURN_OUT_RAD = 3 * math.pi
NEW_GROUND_M = 1.0
CRUMBS = 100


class Controller:
    """Flies any judge. One that predicts no clearance is flown on yaw rate and risk alone."""

    def __init__(self, settings: SteeringSettings, now: float) -> None:
        self._settings = settings
        self._navigator = Navigator(settings, now)
        self._stamp = self._moved_at = self._new_ground_at = now
        self._crumbs: deque[Array] = deque(maxlen=CRUMBS)
        self._drift = self._drifted = np.zeros(2)
        self._speed = self._yaw = 0.0
        self._leaning = 0.0  # the side that recent frames have favoured; positive is left
        self._turning_out = 0.0  # 1 to the left, -1 to the right
        self._turned_rad = 0.0

    @property
    def activity(self) -> str:
        return "turning out" if self._turning_out else ""

    def stuck(self, now: float) -> str | None:
        if self._turned_rad > MAX_TURN_OUT_RAD:
            return "stuck: no way out in any direction"
        if now - self._new_ground_at > self._settings.stuck_after:
            return f"stuck: no new ground for {self._settings.stuck_after:g} s"
        return None

    def command(
        self, now: float, judgement: Judgement, sight: Sight | None, seen_from: Place, here: Place
    ) -> Command:
        settings = self._settings
        self._drift = sight.drift if sight else np.zeros(2)
        seen_from, here = self._corrected(now, seen_from), self._corrected(now, here)
        self._leave_crumb(now, here.position)
        # The drone has gone on turning since the frame was taken.
        advice = judgement.yaw_rate / YAW_GAIN - wrap_angle(here.yaw - seen_from.yaw)
        speed = settings.speed * (1 - judgement.collision)
        if sight:
            course = self._navigator.course(now, advice, sight, seen_from, here)
            speed = max(speed, min(settings.creep_speed, settings.speed))
            speed = min(speed, course.max_speed, self._speed + SPEED_STEP_M_S)
        else:
            course = Course(advice, 0.0, speed, np.zeros(2))
        speed *= max(math.cos(course.bearing), 0.0) ** 2
        self._leaning += 0.2 * (course.bearing - self._leaning)
        if not sight:
            self._watch_for_corner(now, speed, here.yaw)
        self._speed = 0.0 if self._turning_out else speed
        return self._flown(now, course, here)

    def blind_command(self, now: float, here: Place) -> Command | None:
        """For a blank frame. Hovering at a bare wall, the drone would drift into it."""
        here, self._speed = self._corrected(now, here), 0.0
        course = self._navigator.turn_from_wall(here)
        return self._flown(now, course, here) if course else None

    def _corrected(self, now: float, place: Place) -> Place:
        self._drifted, self._stamp = self._drifted + self._drift * (now - self._stamp), now
        return Place(place.position - self._drifted, place.yaw)

    def _flown(self, now: float, course: Course, here: Place) -> Command:
        settings = self._settings
        velocity = self._speed * np.array([math.cos(course.travel), math.sin(course.travel)])
        # The vehicle holds the velocity that its odometry reports, so the error is asked for too.
        velocity += course.push + Place(np.zeros(2), here.yaw).local(self._drift)
        yaw_rate = self._turning_out * TURN_OUT_RAD_S or YAW_GAIN * course.bearing
        return Command(
            now,
            np.append(limit_norm(velocity, settings.speed), 0.0),
            float(np.clip(yaw_rate, -settings.max_yaw_rate, settings.max_yaw_rate)),
        )

    def _leave_crumb(self, now: float, position: Array) -> None:
        if all(math.dist(position, crumb) > NEW_GROUND_M for crumb in self._crumbs):
            self._crumbs.append(position)
            self._new_ground_at = now

    def _watch_for_corner(self, now: float, speed: float, yaw: float) -> None:
        """A turn out ignores the model's steering, which would dither between two walls."""
        if self._turning_out:
            turned_rad = self._turned_rad + abs(wrap_angle(yaw - self._yaw))
            if self._turned_rad < FIRST_TRY_RAD <= turned_rad:
                self._turning_out *= -1
            self._turned_rad = turned_rad
        self._yaw = yaw
        stopped = min(STOPPED_M_S, self._settings.speed / 4)
        if speed > (1.5 * stopped if self._turning_out else stopped):
            self._moved_at, self._turning_out, self._turned_rad = now, 0.0, 0.0
        elif not self._turning_out and now - self._moved_at > CORNERED_S:
            self._turning_out = math.copysign(1.0, self._leaning)
