"""Search, aim, descend and check again: the landing's state machine. It reads no clock."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from drone_stack.core.geometry import Array, limit_norm
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.landing.site import Site
from drone_stack.perception.landing.zone import circle

Phase = Literal["searching", "aiming", "watching", "descending", "waiting", "down"]

GAIN = 1.0  # 1/s, from a position error to a velocity
LOOK_S = 2.5  # spent on the spot before moving on
CALM_S = 1.0  # without a threat, before a descent goes on
WATCH_S = 10.0  # at most, since a narrow or wind-tilted view may never reach far enough
RETREATS = 1  # from one zone, before another is sought
TOUCHDOWN_SPEED = 0.5  # m/s, to which the descent slows
CRAWL_M = 0.8  # asked for from this high, since a vehicle follows half a second late
BRAKING = 0.9  # 1/s: extra speed for each metre above that
STEADY_M = 2.0  # below it the drone no longer turns
HANDOVER_M = 0.4  # from here the vehicle lands by itself
SETTLING_S = 2.2  # from the crawl's start until the rotors have stopped
SPENT = 0.3  # of the last resort's charge: from there on it waits for nobody
HEADROOM_M = 6.0  # above roofs and trees, while flying across
# How far a walker may stray from their line, for each metre walked, by the time spent trying:
# wary at first, and less so where waiting has shown that the place is never quiet.
TRYING_S, WAVERING = (60.0, 180.0), (0.4, 0.15)
HURRIED_S = 45.0  # a diverted mission has little longer: by then it allows for no straying
BESIDE_M = 3.0  # so far aside it may fly low: any tree in the way would be in plain view
STALLED_S = 5.0  # so long without a second's headway, and a geofence is in the way


@dataclass(frozen=True)
class Situation:
    now: float
    position: Array  # x, y in the odometry frame
    height_m: float  # above the ground
    clearance_m: float  # above whatever is beneath
    battery: float = 1.0
    hurry: bool = False  # the mission was aborted


class Descent:
    def __init__(self, site: Site, settings: LandingSettings, start: Situation) -> None:
        self.site, self._settings = site, settings
        self.phase: Phase = "searching"
        self.reason = "looking for a zone"
        self.target: Array | None = None
        self._began = self._since = self._threatened_at = start.now
        self._waypoints = _outwards(start.position, settings)
        self._waypoint = next(self._waypoints)
        self._look_until: float | None = None
        self._retreats = 0
        self._desperate = False
        self._headway = (start.now, start.position)

    @property
    def detail(self) -> str:
        resort = " (any open ground)" if self.site.any_surface else ""
        resort = " (last resort: any open ground)" if self._desperate else resort
        return f"{self.phase}: {self.reason}{resort}"

    def needs_sight(self, at: Situation) -> bool:
        """Not for climbing, nor for the last metres: close up, bare paving looks blank."""
        if self.phase == "searching":
            return not self._below_watch(at)
        backing_off = self.phase == "waiting" and self._below_watch(at)
        return not backing_off and at.height_m > self._settings.commit_height_m

    def yaw_rate(self, at: Situation) -> float:
        """A frame's corners see much further than its sides: far enough for a brisk walker."""
        return self._settings.turn_rate if at.height_m > STEADY_M else 0.0

    def update(self, at: Situation) -> Array:
        """The velocity to fly, in the odometry frame."""
        settings = self._settings
        spent_s = at.now - self._began
        overdue = spent_s > (HURRIED_S if at.hurry else settings.last_resort_s)
        self._desperate |= overdue or at.battery < settings.last_resort_battery
        self.site.any_surface |= self._desperate or at.hurry
        easing = ((0, HURRIED_S), (WAVERING[0], 0)) if at.hurry else (TRYING_S, WAVERING)
        self.site.wavering = float(np.interp(spent_s, *easing))
        if self.phase == "down":
            return np.array([0, 0, -TOUCHDOWN_SPEED])
        if self.target is not None:
            if (moved := self.site.recheck(self.target)) is not None:
                self.target = moved
            elif not self._desperate:
                self._replace(self.target, at)
        return self._search(at) if self.target is None else self._approach(at, self.target)

    def _enter(self, phase: Phase, at: Situation, reason: str) -> None:
        if phase != self.phase:
            self._since, self._headway = at.now, (at.now, at.position)
        self.phase, self.reason = phase, reason

    def _give_up(self, target: Array, at: Situation, reason: str) -> None:
        self.site.shun(target)
        self._retreats = 0
        self.target, self._waypoint, self._look_until = None, at.position, at.now
        self._enter("searching", at, reason)

    def _replace(self, lost: Array, at: Situation) -> None:
        """A closer look often shows that the room is a little to one side."""
        self._aim(at, self.site.choose(at.now, lost, within_m=BESIDE_M))
        if self.target is None or at.height_m < self._settings.commit_height_m:
            self._give_up(lost, at, "the zone is no longer clear")

    def _search(self, at: Situation) -> Array:
        settings = self._settings
        height = settings.check_height_m if self._desperate else settings.search_height_m
        if at.height_m < height - 1:
            if self.site.any_surface and at.height_m > settings.commit_height_m + 2:
                self._aim(at, self.site.choose(at.now, at.position, within_m=BESIDE_M))
            return self._velocity(at, at.position, height)
        if self._look_until is None:
            self._look_until = at.now + LOOK_S
        if at.now >= self._look_until:
            self._aim(at, self.site.choose(at.now, at.position, any_size=self._desperate))
            arrived = math.dist(at.position, self._waypoint) < 1 or self._stalled(at)
            if self.target is None and arrived:
                self._waypoint, self.reason = next(self._waypoints), "searching outwards"
                self._headway = (at.now, at.position)
        return self._across(at, self._waypoint, settings.search_height_m)

    def _aim(self, at: Situation, target: Array | None) -> None:
        self.target = target
        if target is not None:
            self._enter("aiming", at, "flying to the zone")

    def _stalled(self, at: Situation) -> bool:
        since, place = self._headway
        if math.dist(at.position, place) > min(self._settings.speed, 1.5):
            self._headway = (at.now, at.position)
            return False
        return at.now - since > STALLED_S

    def _approach(self, at: Situation, target: Array) -> Array:
        settings = self._settings
        centred = math.dist(at.position, target) < 0.5 + 0.1 * at.height_m
        if self.phase == "aiming" and not centred:
            if self._stalled(at):
                self.site.bar(target)
                self._give_up(target, at, "the zone is out of reach")
            return self._across(at, target, min(at.height_m, settings.search_height_m))
        spent = at.battery < SPENT * settings.last_resort_battery
        low = at.height_m < settings.check_height_m + 1
        if low and not spent and self.site.threatened(target, at.now, self._time_left(at)):
            self._threatened_at = at.now
            self._retreats += (
                self.phase == "descending" and at.height_m < settings.check_height_m - 2
            )
            self._enter("waiting", at, "someone is near the zone, or heading for it")
            if at.now - self._since > settings.wait_s or self._retreats > RETREATS:
                self._give_up(target, at, "the zone stayed busy")
            return self._velocity(at, target, settings.check_height_m)
        # Having backed off, it starts again only from where it can see who is coming.
        calm = at.now - self._threatened_at > CALM_S and not self._below_watch(at)
        if self.phase == "waiting" and not spent and not calm:
            return self._velocity(at, target, settings.check_height_m)
        if not spent and self._must_watch(at, target):
            self._enter("watching", at, "looking round for people")
            return self._velocity(at, target, settings.check_height_m)
        if at.clearance_m < HANDOVER_M:
            self._enter("down", at, "on the zone")
        else:
            self._enter("descending", at, "descending on the zone")
        braked = TOUCHDOWN_SPEED + BRAKING * max(at.clearance_m - CRAWL_M, 0)
        sinking = min(settings.vertical_speed, braked)
        return np.append(self._velocity(at, target, at.height_m)[:2], -sinking * centred)

    def _must_watch(self, at: Situation, target: Array) -> bool:
        """The view shrinks faster than people walk, so this is the last chance to see them."""
        if self.phase == "descending" or at.hurry or self._below_watch(at):
            return False
        if self.phase == "watching" and at.now - self._since > WATCH_S:
            return False
        return not self.site.watched(target, at.now, self._time_left(at))

    def _below_watch(self, at: Situation) -> bool:
        return at.height_m < self._settings.check_height_m - 1

    def _time_left(self, at: Situation) -> float:
        fastest, above_m = self._settings.vertical_speed, max(at.height_m - CRAWL_M, 0)
        slowing_m = min(above_m, (fastest - TOUCHDOWN_SPEED) / BRAKING)
        slowing_s = math.log1p(slowing_m * BRAKING / TOUCHDOWN_SPEED) / BRAKING
        return (above_m - slowing_m) / fastest + slowing_s + SETTLING_S

    def _across(self, at: Situation, goal: Array, height_m: float) -> Array:
        return self._velocity(at, goal, max(height_m, at.height_m - at.clearance_m + HEADROOM_M))

    def _velocity(self, at: Situation, goal: Array, height_m: float) -> Array:
        fastest = self._settings.vertical_speed
        climb = min(max(GAIN * (height_m - at.height_m), -fastest), fastest)
        return np.append(limit_norm(GAIN * (goal - at.position), self._settings.speed), climb)


def _outwards(start: Array, settings: LandingSettings) -> Iterator[Array]:
    """The start, then rings round it whose views overlap; and all over again."""
    rings = math.ceil(settings.search_radius_m / settings.search_height_m)
    radii = np.linspace(0, settings.search_radius_m, rings + 1)[1:]
    points = [point for n, radius in enumerate(radii, 1) for point in circle(start, radius, 6 * n)]
    return itertools.cycle([start, *points])
