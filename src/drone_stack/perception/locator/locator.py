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
from drone_stack.core.geometry import wrap_angle
from drone_stack.core.odometry_log import moved
from drone_stack.perception.locator.aligner import Sight, align, reference_of
from drone_stack.perception.locator.belief import NEARBY, PlaceBelief
from drone_stack.perception.locator.network import Answer, PlaceNetwork
from drone_stack.perception.locator.route import Route
from drone_stack.perception.locator.settings import LocatorSettings
from drone_stack.perception.locator.store import NETWORK, open_route

WINDOW = 12  # places either way in which the next keyframe is sought
YAW_PER_SCALE = 0.35  # rad that count like one route scale, in choosing a keyframe
PLAUSIBLE = 0.75  # of the best score
MIN_CONTRAST = 2.0  # grey levels: a flatter frame is of a lens cap
# After a miss, each frame also tries one of these sidesteps (route scales) from the guess.
SIDESTEPS = (1.0, -1.0, 2.0, -2.0, 0.0)


class Locator:
    def __init__(
        self, route: Route, network: PlaceNetwork, settings: LocatorSettings | None = None
    ) -> None:
        self.route, self._network = route, network
        self._aligns = (settings or LocatorSettings()).align and route.spacing_m is not None
        self._belief = PlaceBelief(len(route.places))
        self._reference = lru_cache(maxsize=8)(partial(reference_of, route))
        self._last: Fix | None = None  # the last that landmarks proved
        self._last_odometry: Pose | None = None
        self._misses = 0
        self.proven = False  # whether landmarks proved the newest fix

    @classmethod
    def open(cls, folder: Path, settings: LocatorSettings | None = None) -> "Locator":
        route = open_route(folder)
        return cls(route, PlaceNetwork(folder / NETWORK, route), settings)

    def locate(self, stamp: float, sight: Sight, odometry: Pose | None = None) -> Fix:
        """`odometry` is the vehicle's own pose when the frame was taken, if it has one."""
        self.proven = False
        if sight.image[::8, ::8].std(axis=(0, 1)).max() < MIN_CONTRAST:
            return Fix(stamp)
        expected = self._expected(stamp, odometry)
        if expected and (fix := self._aligned(sight, expected, odometry)):
            return fix
        answer = self._network(sight)
        if self._aligns:
            self._misses += 1
            for guess in self._guesses(stamp, answer, expected):
                if fix := self._aligned(sight, guess, odometry):
                    return fix
        return self.recognised(stamp, answer)

    def recognised(self, stamp: float, answer: Answer) -> Fix:
        """The network's own fix, where the sequence of frames bears it out."""
        places = self.route.keyframes["place"]
        scores = np.full(len(self.route.places), -np.inf)
        np.maximum.at(scores, places, answer.scores)
        place = self._belief.update(scores, answer.view)
        if place is None:
            return Fix(stamp)
        if self.route.spacing_m is None:
            return answer.fix(
                stamp, int(np.where(places == place, answer.scores, -np.inf).argmax())
            )
        fix = answer.fix(stamp)
        return fix if abs(places[fix.keyframe] - place) <= NEARBY else Fix(stamp)

    def _expected(self, stamp: float, odometry: Pose | None) -> Fix | None:
        if self._last is None:
            return None
        pose = replace(self.route.pose_of(self._last), stamp=stamp)
        if odometry and self._last_odometry:
            pose = moved(pose, self._last_odometry, odometry)
        return self._from_nearest_keyframe(pose, self._last)

    def _guesses(self, stamp: float, answer: Answer, expected: Fix | None) -> Iterator[Fix]:
        """Of look-alike places, the one nearest to where the drone was, or to the route's start."""
        places, scores = self.route.keyframes["place"], answer.scores
        distances = np.abs(places - (places[expected.keyframe] if expected else 0))
        plausible = scores >= min(PLAUSIBLE * scores.max(), scores.max())
        nearest = distances[plausible].min()
        keyframe = int(np.where(distances <= nearest + NEARBY, scores, -np.inf).argmax())
        guess = answer.fix(stamp, keyframe)
        yield guess
        if nearest > WINDOW:  # nothing near looks right, but after a push or far to one side it may
            guess = answer.fix(stamp, int(np.where(distances <= NEARBY, scores, -np.inf).argmax()))
        sidestep = SIDESTEPS[self._misses % len(SIDESTEPS)] * self.route.scale_m
        yield replace(guess, offset=guess.offset + np.array([0, sidestep, 0]))

    def _from_nearest_keyframe(self, pose: Pose, near: Fix) -> Fix:
        rows, scale_m = self.route.keyframes, self.route.scale_m
        close = np.flatnonzero(np.abs(rows["place"] - rows["place"][near.keyframe]) <= WINDOW)
        costs = np.linalg.norm(rows["position"][close] - pose.position, axis=1) / scale_m
        costs += np.abs(wrap_angle(rows["yaw"][close] - pose.yaw)) / YAW_PER_SCALE
        # The flight whose light has just matched is kept, unless another passed far nearer.
        costs += rows["flight"][close] != rows["flight"][near.keyframe]
        return self.route.relative_to(int(close[costs.argmin()]), pose)

    def _aligned(self, sight: Sight, guess: Fix, odometry: Pose | None) -> Fix | None:
        fix = align(sight, self._reference(guess.keyframe), guess, self.route.scale_m)
        if fix is None:
            return None
        self._last, self._last_odometry, self._misses, self.proven = fix, odometry, 0, True
        self._belief.settle(self.route.keyframes["place"][fix.keyframe])
        return fix
