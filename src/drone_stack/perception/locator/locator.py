"""Frames in, fixes out.

The network says which keyframe a frame is near, and roughly where. That keyframe's landmarks then
give the exact pose, and prove it. While they keep doing so, the last fix and the odometry are
guess enough, and the network rests.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from drone_stack.core.data import Fix, Pose
from drone_stack.core.geometry import Array, wrap_angle
from drone_stack.core.odometry_log import moved
from drone_stack.perception.blank import shows_nothing
from drone_stack.perception.locator import edges
from drone_stack.perception.locator.aligner import (
    GYRO_SIGMA_RAD,
    YAW_SIGMA_RAD,
    Sight,
    align,
    reference_of,
    sight_of,
)
from drone_stack.perception.locator.belief import CHANCE_SIGMAS, NEARBY, PlaceBelief
from drone_stack.perception.locator.network import Answer, PlaceNetwork, level_view
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.settings import LocatorSettings
from drone_stack.perception.locator.store import NETWORK, open_route
from drone_stack.perception.model_file import for_this_processor

WINDOW = 12  # places either way in which the next keyframe is sought
YAW_PER_SCALE = 0.35  # rad that count like one route scale, in choosing a keyframe
PATIENT_FRAMES = 100
YAW_GAIN = 0.1
PLAUSIBLE = 0.75  # of the best score
EDGE_EVIDENCE = 15.0  # log likelihood for each unit of edge correlation
MIN_CONTRAST = 2.0  # grey levels: a flatter frame is of a lens cap
# After a miss, each frame tries one of these steps, ahead and left in route scales, from the guess.
SEARCH_STEPS = ((0, 0), (0, 1.5), (0, -1.5), (-1.5, 1), (-1.5, -1))


class Locator:
    def __init__(
        self, route: Route, network: PlaceNetwork, settings: LocatorSettings | None = None
    ) -> None:
        self.route, self._network = route, network
        self._aligns = (settings or LocatorSettings()).align and route.spacing_m is not None
        # Where landmarks should have proved a place and did not, the network must say more.
        self._belief = PlaceBelief(len(route.places), CHANCE_SIGMAS + self._aligns)
        self._reference = lru_cache(maxsize=8)(partial(reference_of, route))
        self._neighbours = lru_cache(maxsize=8)(self._keyframes_near)
        self._edges = lru_cache(maxsize=8)(self._keyframe_edges)
        self._last: Fix | None = None  # the last that landmarks proved
        self._last_odometry: Pose | None = None
        self._misses = 0
        self.proven = False  # whether landmarks proved the newest fix

    @classmethod
    def open(
        cls, folder: Path, settings: LocatorSettings | None = None, threads: int = 1
    ) -> "Locator":
        route = open_route(folder)
        network = PlaceNetwork(for_this_processor(folder / NETWORK), route, threads)
        return cls(route, network, settings)

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix:
        """`odometry` is the vehicle's own pose when the frame was taken, if it has one."""
        self.proven = False
        if shows_nothing(sight.image, MIN_CONTRAST):
            return Fix(stamp)
        expected = self._expected(stamp, odometry)
        yaw_sigma = GYRO_SIGMA_RAD if odometry and not self._misses else YAW_SIGMA_RAD
        if expected and (fix := self._aligned(sight, expected, odometry, yaw_sigma)):
            if yaw_sigma == GYRO_SIGMA_RAD:  # one poor keyframe must not walk the heading away
                self._last = replace(fix, yaw=expected.yaw + YAW_GAIN * (fix.yaw - expected.yaw))
            return fix
        answer = self._network(sight)
        if self._aligns:
            self._misses += 1
            for guess in self._guesses(stamp, answer, expected):
                if fix := self._aligned(sight, guess, odometry):
                    return fix
        return self._recognised(stamp, sight, answer)

    def _recognised(self, stamp: float, sight: Sight, answer: Answer) -> Fix:
        """The network's own fix, where the sequence of frames bears it out."""
        places = self.route.keyframes["place"]
        scores = np.full(len(self.route.places), -np.inf)
        np.maximum.at(scores, places, answer.scores)
        place = self._belief.update(scores, answer.view)
        if place is None:
            return Fix(stamp)
        if self.route.spacing_m is None:
            return self._by_edges(stamp, sight, answer, place)
        fix = answer.fix(stamp)
        return fix if abs(places[fix.keyframe] - place) <= NEARBY else Fix(stamp)

    def _by_edges(self, stamp: float, sight: Sight, answer: Answer, place: int) -> Fix:
        """Without landmarks: which of the neighbouring places it is, and a finer heading."""
        route, fov = self.route, self.route.camera.horizontal_fov_rad
        live = edges.edge_map(level_view(sight, route.camera))
        fixes, scores = {}, {}
        for near in range(max(place - 1, 0), min(place + 2, len(route.places))):
            keyframe = int(np.where(route.keyframes["place"] == near, answer.scores, -1).argmax())
            fix = answer.fix(stamp, keyframe)
            scores[near], shift = edges.best_shift(live, self._edges(keyframe), fix.yaw / fov)
            fixes[near] = replace(fix, offset=np.zeros(3), yaw=shift * fov)
        return fixes[self._belief.choose({k: EDGE_EVIDENCE * v for k, v in scores.items()})]

    def _keyframe_edges(self, index: int) -> Array:
        return edges.edge_map(level_view(sight_of(self.route, index), self.route.camera))

    def _expected(self, stamp: float, odometry: Pose | None) -> Fix | None:
        if self._last is None:
            return None
        last = self.route.pose_of(self._last)
        pose = Pose(stamp, last.position, last.yaw)
        if odometry and self._last_odometry:
            pose = moved(pose, self._last_odometry, odometry)
        return self._from_nearest_keyframe(pose, self._last)

    def _guesses(self, stamp: float, answer: Answer, expected: Fix | None) -> Iterator[Fix]:
        """Of look-alike places, first the one where the drone was, or at the route's start."""
        places, scores = self.route.keyframes["place"], answer.scores
        distances = np.abs(places - (places[expected.keyframe] if expected else 0))

        def best_within(reach: int) -> int:
            return int(np.where(distances <= reach, scores, -np.inf).argmax())

        # From far to one side no keyframe looks right, and the network falls short of the offset.
        guess = answer.fix(stamp, keyframe := best_within(NEARBY))
        step = (
            np.array([*SEARCH_STEPS[(self._misses - 1) % len(SEARCH_STEPS)], 0])
            * self.route.scale_m
        )
        parallax = step[1] * np.median(np.append(self.route.landmarks(keyframe)[:40, 2], 0))
        yield replace(guess, offset=guess.offset + step, yaw=guess.yaw - parallax)
        nearest = distances[scores >= min(PLAUSIBLE * scores.max(), scores.max())].min()
        for keyframe in dict.fromkeys([best_within(nearest + NEARBY), int(scores.argmax())]):
            yield answer.fix(stamp, keyframe)

    def _from_nearest_keyframe(self, pose: Pose, near: Fix) -> Fix:
        close, positions, yaws, other_flight = self._neighbours(near.keyframe)
        costs = np.linalg.norm(positions - pose.position, axis=1) / self.route.scale_m
        costs += np.abs(wrap_angle(yaws - pose.yaw)) / YAW_PER_SCALE
        # The flight whose light has just matched is kept, unless another passed far nearer.
        return self.route.relative_to(int(close[(costs + other_flight).argmin()]), pose)

    def _keyframes_near(self, index: int) -> tuple[Array, ...]:
        rows = self.route.keyframes
        close = np.flatnonzero(np.abs(rows["place"] - rows["place"][index]) <= WINDOW)
        other_flight = rows["flight"][close] != rows["flight"][index]
        return close, rows["position"][close], rows["yaw"][close], other_flight

    def _aligned(
        self, sight: Sight, guess: Fix, odometry: Pose | None, yaw_sigma: float = YAW_SIGMA_RAD
    ) -> Fix | None:
        fix = align(sight, self._reference(guess.keyframe), guess, self.route.scale_m, yaw_sigma)
        if fix is None:
            return None
        places = self.route.keyframes["place"]
        self.proven = True
        self._belief.settle(int(places[fix.keyframe]))
        # A far place, or a loop's end, may be a look-alike: the search nearby goes on a while.
        if self._last is None:
            doubtful = self.route.is_at_end(fix)
        else:
            far = abs(places[fix.keyframe] - places[self._last.keyframe]) > WINDOW
            doubtful = far and self._misses < PATIENT_FRAMES
        if not doubtful:
            self._last, self._last_odometry, self._misses = fix, odometry, 0
        return fix
