"""What is known about the place: where one may land, and whether that still holds."""

import math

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
LONELY_M = 10.0  # nor is distance from people beyond this
LONELINESS = 0.15  # worth of a metre from people, in metres of room
FLYING_COST = 0.04  # the same for a metre to fly
RAISED_GAP_M = 1.0  # from the zone's rim to anything that the rangefinder found standing
RAISED_MEMORY_S = 30.0
WAVERING = 0.15  # m/s by which a person may stray from their predicted path


class Site:
    """Positions are x, y in the odometry frame."""

    def __init__(self, settings: ZoneSettings) -> None:
        self.settings = settings
        self.map, self.people = GroundMap(), People()
        self.any_surface = False  # the last resort
        self._raised: dict[tuple[int, int], float] = {}  # half-metre squares, and when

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

    def choose(self, now: float, position: Array) -> Array | None:
        """The best zone's centre. As a last resort the least bad, however small."""
        room, people = self._room(), self._from_people(now)
        spare = np.minimum(room, people - self.settings.people_gap_m) - self.settings.radius_m
        cost = FLYING_COST * self._distances(position)
        score = np.minimum(spare, AMPLE_M) + LONELINESS * np.minimum(people, LONELY_M) - cost
        possible = room > 0 if self.any_surface else spare >= SPARE_M
        if not possible.any():
            return None
        return self.map.grid.point(*peak(np.where(possible, score, -np.inf)))

    def recheck(self, target: Array) -> Array | None:
        """Where the zone is now, since odometry drifts; None if its ground is no longer clear."""
        room = np.minimum(self._room(), self.settings.radius_m + AMPLE_M)
        distances = self._distances(target)
        best = peak(np.where(distances < 3 * CELL_M, room - 0.5 * distances, -np.inf))
        if distances[best] >= 3 * CELL_M or room[best] < self.settings.radius_m:
            return target if self.any_surface else None
        return self.map.grid.point(*best)

    def threatened(self, target: Array, now: float, horizon_s: float) -> bool:
        """Whether anyone is, or within `horizon_s` may be, too near the zone."""
        keep = self.settings.radius_m + self.settings.people_gap_m
        return any(
            person.nearest_approach(target, now, horizon_s)
            < keep + WAVERING * min(now - person.seen_at + horizon_s, 6.0)
            for person in self.people.confirmed
        )

    def _room(self) -> Array:
        """For each cell, the radius in metres of the largest zone that the ground allows."""
        allowed, surface, vehicle = self.map.layers
        clear = (surface if self.any_surface else allowed) > self.settings.confidence
        vehicles = distance_to(vehicle > VEHICLE_THRESHOLD) * CELL_M - self.settings.vehicle_gap_m
        return np.minimum(room_within(self._without_raised(clear)) * CELL_M, vehicles)

    def _without_raised(self, clear: Array) -> Array:
        for square in self._raised:
            row, column = self.map.grid.cell(np.array(square) / 2)
            cv2.circle(clear.view(np.uint8), (column, row), round(RAISED_GAP_M / CELL_M), 0, -1)
        return clear

    def _from_people(self, now: float) -> Array:
        nearest = np.full(self.map.grid.shape, np.inf, np.float32)
        for person in self.people.confirmed:
            nearest = np.minimum(nearest, self._distances(person.at(now)) - person.reach_m)
        return nearest

    def _distances(self, point: Array) -> Array:
        x, y = (self.map.grid.origin - point).tolist()
        steps = CELL_M * np.arange(self.map.grid.shape[0], dtype=np.float32)
        return np.sqrt((steps + x) ** 2 + (steps[:, None] + y) ** 2)


class PaperSite(Site):
    """The paper's choice on the same map: the middle of the largest paved region, and no more."""

    def observe(
        self, stamp: float, seen: Segmentation, view: GroundView, beneath: Array, ground: bool
    ) -> None:
        if ground:
            paved = np.float32(seen.likeliest(*seen.logits.shape[:0:-1]) == Ground.PAVED.value)
            self.map.observe(stamp, [np.asarray(paved)] * 3, view, beneath)

    def choose(self, now: float, position: Array) -> Array | None:
        region = largest_region(self._paved())
        return self.map.grid.point(*peak(room_within(region))) if region.any() else None

    def recheck(self, target: Array) -> Array | None:
        distances = self._distances(target)
        near = distances < 3 * CELL_M
        room = np.where(near, room_within(self._paved()) * CELL_M - 0.5 * distances, -math.inf)
        return self.map.grid.point(*peak(room)) if room.max() > 0 else None

    def _paved(self) -> Array:
        return self._without_raised(self.map.layers[0] > 0.5)
