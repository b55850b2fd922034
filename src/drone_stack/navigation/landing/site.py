"""What is known about the place: where one may land, and whether that still holds."""

import math
from collections import deque

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.landing.ground_map import CELL_M, GroundMap, Marks
from drone_stack.navigation.landing.lookout import Lookout
from drone_stack.navigation.landing.people import WALKING_SPEED, People, Person
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.perception.landing.classes import SURFACES, Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.paper_zone import largest_region
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.zone import (
    VEHICLE_THRESHOLD,
    distance_to,
    peak,
    room_within,
)

SPARE_M = 0.25  # more room is needed to choose a zone than to keep it
AMPLE_M = 1.25  # spare room beyond this is worth nothing
LONELY_M = 12.0  # nor is distance from people beyond this
LONELINESS = 0.25  # worth of a metre from people, in metres of room
QUIET_M, QUIETNESS = 20.0, 0.15  # the same two for distance from where people have walked
TRODDEN_MEMORY_S = 60.0
FLYING_COST = 0.04  # the same for a metre to fly
SHUNNING, SHUNNED_M = 2.0, 4.0  # the same for being this near to a zone that was given up
RAISED_GAP_M = 1.0  # from the zone's rim to anything that the rangefinder found standing
RAISED_MEMORY_S = 30.0
FORESIGHT_S = 12.0  # about as long as it takes to fly to a zone and descend
AROUND_M, OPEN_SHARE = 1.0, 0.4  # most false people are shrubs and ornaments, off the paving
HYSTERESIS = 0.15  # less confidence keeps a zone than chooses it


class Site:
    """Positions are x, y in the odometry frame."""

    def __init__(self, settings: LandingSettings) -> None:
        self.settings = settings
        self.map, self.people, self._lookout = GroundMap(), People(), Lookout()
        self._gap_m = settings.radius_m + settings.people_gap_m  # from a zone's centre
        self.any_surface = False  # paving, soil or grass, whatever the settings allow
        self.wavering = 0.0  # how far people may stray from their line, for each metre walked
        self._raised, self._trodden = Marks(RAISED_MEMORY_S), Marks(TRODDEN_MEMORY_S)
        self._shunned: deque[Array] = deque(maxlen=6)
        self._barred: deque[Array] = deque(maxlen=20)

    def observe(
        self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array, ground: bool
    ) -> None:
        """Take in a frame. Without `ground` only its people count."""
        self.people.observe(stamp, seen, view, beneath)
        for person in self.people.confirmed:
            around = self.map.round_about(person.last.point, AROUND_M)
            person.in_the_open = around[int(self.any_surface)] > OPEN_SHARE
        walking = [person for person in self.people.confirmed if person.walked_at == stamp]
        self._trodden.add(stamp, [person.last.point for person in walking])
        if view.height_m < self.settings.check_height_m + 1:  # from higher, too many are missed
            self._lookout.observe(stamp, view, beneath)
        if ground:
            groups = (self.settings.allowed, SURFACES, [Ground.VEHICLE])
            self.map.observe(stamp, [seen.probability(group) for group in groups], view, beneath)

    def mark_raised(self, stamp: float, point: Array) -> None:
        self._raised.add(stamp, [point])

    def shun(self, target: Array) -> None:
        """Prefer other zones to one that has disappointed."""
        self._shunned.append(target)

    def bar(self, target: Array) -> None:
        """Never again choose a zone near one that could not be reached."""
        self._barred.append(target)

    def choose(
        self, now: float, position: Array, within_m: float = math.inf, any_size: bool = False
    ) -> Array | None:
        """The best zone's centre; with `any_size` the least bad, however small."""
        settings, (x, y) = self.settings, self._cells()
        room = self._room(settings.confidence)
        everyone = self.people.confirmed
        people = self._from(everyone, x, y, now, 0.0)
        walkers = self._from([p for p in everyone if p.restless], x, y, now, FORESIGHT_S)
        spare = np.minimum(room, people - settings.people_gap_m) - settings.radius_m
        lonely = np.minimum(np.minimum(people, walkers), LONELY_M)
        quiet = np.minimum(distance_to(self._trodden.on(self.map.grid)) * CELL_M, QUIET_M)
        away = self._distances(position)
        cost = FLYING_COST * away
        for target in self._shunned:
            cost += SHUNNING * (self._distances(target) < SHUNNED_M)
        score = np.minimum(spare, AMPLE_M) + LONELINESS * lonely + QUIETNESS * quiet - cost
        possible = room > 0 if any_size else (spare >= SPARE_M) & (walkers > self._gap_m)
        possible &= away < within_m
        for target in self._barred:
            possible &= self._distances(target) > SHUNNED_M
        if not possible.any():
            return None
        return self.map.grid.point(*peak(np.where(possible, score, -np.inf)))

    def recheck(self, target: Array) -> Array | None:
        """Where the zone is now, since odometry drifts; None if its ground is no longer clear."""
        room = self._room(self.settings.confidence - HYSTERESIS)
        return self._nudged(target, room, self.settings.radius_m)

    def threatened(self, target: Array, now: float, horizon_s: float) -> bool:
        """Whether anyone is, or within `horizon_s` may be, too near the zone."""
        nearest = self._from(self.people.confirmed, target[:1], target[1:], now, horizon_s)
        return bool(nearest < self._gap_m)

    def watched(self, target: Array, now: float, horizon_s: float) -> bool:
        """Whether anyone who could walk into the zone within `horizon_s` has been in view."""
        reach_m = self.settings.radius_m + WALKING_SPEED * horizon_s
        return self._lookout.clear_m(now, target) > reach_m

    def _nudged(self, target: Array, room: Array, least_m: float) -> Array | None:
        """`target`, moved by a cell or two if that gains room, or room from someone standing."""
        distances = self._distances(target)
        rows, columns = np.nonzero((distances < 3 * CELL_M) & (room >= least_m))
        if not len(rows):
            return None
        points = self.map.grid.origin + CELL_M * np.column_stack([columns, rows])
        score = np.minimum(room[rows, columns], self.settings.radius_m + 2 * SPARE_M)
        for person in self.people.confirmed:
            if not person.velocity.any():
                away = person.distance(points[:, 0], points[:, 1], person.last.stamp, 0.0)
                score = np.minimum(score, away - self.settings.people_gap_m)
        return np.asarray(points[np.argmax(score - 0.5 * distances[rows, columns])])

    def _room(self, confidence: float) -> Array:
        """For each cell, the radius in metres of the largest zone that the ground allows."""
        allowed, surface, vehicle = self.map.layers
        clear = (surface if self.any_surface else allowed) > confidence
        vehicles = distance_to(vehicle > VEHICLE_THRESHOLD) * CELL_M - self.settings.vehicle_gap_m
        return np.minimum(room_within(self._without_raised(clear)) * CELL_M, vehicles)

    def _without_raised(self, clear: Array) -> Array:
        return clear & ~self._raised.on(self.map.grid, RAISED_GAP_M)

    def _from(
        self, people: list[Person], x: Array, y: Array, now: float, horizon_s: float
    ) -> Array:
        """How near any of `people` may come to each point."""
        nearest = np.full((x + y).shape, np.inf, np.float32)
        for person in people:
            stray = person.stray_m(now + horizon_s, self.wavering)
            nearest = np.minimum(nearest, person.distance(x, y, now, horizon_s) - stray)
        return nearest

    def _cells(self) -> tuple[Array, Array]:
        """A row of the cells' x, and a column of their y."""
        x, y = self.map.grid.origin.tolist()
        steps = CELL_M * np.arange(self.map.grid.shape[0], dtype=np.float32)
        return steps + x, steps[:, None] + y

    def _distances(self, point: Array) -> Array:
        x, y = self._cells()
        return np.sqrt((x - float(point[0])) ** 2 + (y - float(point[1])) ** 2)


class PaperSite(Site):
    """The paper's choice on the same map: the middle of the largest paved region, and no more."""

    def observe(
        self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array, ground: bool
    ) -> None:
        if ground:
            paved = np.float32(seen.likeliest(*seen.logits.shape[:0:-1]) == Ground.PAVED.value)
            self.map.observe(stamp, [np.asarray(paved)] * 3, view, beneath)

    def choose(
        self, now: float, position: Array, within_m: float = math.inf, any_size: bool = False
    ) -> Array | None:
        region = largest_region(self._paved())
        return self.map.grid.point(*peak(room_within(region))) if region.any() else None

    def recheck(self, target: Array) -> Array | None:
        return self._nudged(target, room_within(self._paved()) * CELL_M, CELL_M / 4)

    def watched(self, target: Array, now: float, horizon_s: float) -> bool:
        return True

    def _paved(self) -> Array:
        return self._without_raised(self.map.layers[0] > 0.5)
