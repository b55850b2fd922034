"""What is known about the place: where one may land, and whether that still holds."""

import math
from collections import deque

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.landing.ground_map import CELL_M, GroundMap
from drone_stack.navigation.landing.people import People
from drone_stack.perception.landing.classes import SURFACES, Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.paper_zone import largest_region
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.settings import ZoneSettings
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
FLYING_COST = 0.04  # the same for a metre to fly
SHUNNING, SHUNNED_M = 2.0, 4.0  # the same for being this near to a zone that was given up
RAISED_GAP_M = 1.0  # from the zone's rim to anything that the rangefinder found standing
RAISED_MEMORY_S = 30.0
FORESIGHT_S = 12.0  # about as long as it takes to fly to a zone and descend
HYSTERESIS = 0.15  # less confidence keeps a zone than chooses it


class Site:
    """Positions are x, y in the odometry frame."""

    def __init__(self, settings: ZoneSettings) -> None:
        self.settings = settings
        self.map, self.people = GroundMap(), People()
        self.any_surface = False  # paving, soil or grass, whatever the settings allow
        self.wavering = 0.0  # how far people may stray from their line, for each metre walked
        self._raised: dict[tuple[int, int], float] = {}  # half-metre squares, and when
        self._shunned: deque[Array] = deque(maxlen=6)
        self._barred: deque[Array] = deque(maxlen=20)

    def observe(
        self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array, ground: bool
    ) -> None:
        """Take in a frame. Without `ground` only its people count."""
        self.people.observe(stamp, seen, view, beneath)
        if ground:
            groups = (self.settings.allowed, SURFACES, [Ground.VEHICLE])
            self.map.observe(stamp, [seen.probability(group) for group in groups], view, beneath)

    def mark_raised(self, stamp: float, point: Array) -> None:
        self._raised = {at: t for at, t in self._raised.items() if stamp - t < RAISED_MEMORY_S}
        self._raised[round(2 * point[0]), round(2 * point[1])] = stamp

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
        people = self._from_people(x, y, now, 0.0)
        spare = np.minimum(room, people - settings.people_gap_m) - settings.radius_m
        lonely = np.minimum(self._from_people(x, y, now, FORESIGHT_S), LONELY_M)
        away = self._distances(position)
        cost = FLYING_COST * away
        for target in self._shunned:
            cost += SHUNNING * (self._distances(target) < SHUNNED_M)
        score = np.minimum(spare, AMPLE_M) + LONELINESS * lonely - cost
        possible = room > 0 if any_size else spare >= SPARE_M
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
        nearest = self._from_people(target[:1], target[1:], now, horizon_s)
        return bool(nearest < self.settings.radius_m + self.settings.people_gap_m)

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
        for square in self._raised:
            row, column = self.map.grid.cell(np.array(square) / 2)
            cv2.circle(clear.view(np.uint8), (column, row), round(RAISED_GAP_M / CELL_M), 0, -1)
        return clear

    def _from_people(self, x: Array, y: Array, now: float, horizon_s: float) -> Array:
        nearest = np.full((x + y).shape, np.inf, np.float32)
        for person in self.people.confirmed:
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

    def _paved(self) -> Array:
        return self._without_raised(self.map.layers[0] > 0.5)
