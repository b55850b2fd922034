"""The closing check: can the route place frames that it was not trained on?"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.learning.locator.landmarks import View
from drone_stack.perception.locator.aligner import Sight, align, reference_of
from drone_stack.perception.locator.network import PlaceNetwork
from drone_stack.perception.locator.route import Route

TOLERANCE = 2  # places
WEAK_RUN = 3  # places missed in a row


@dataclass(frozen=True)
class Stretch:
    first_frame: int
    last_frame: int
    from_share: float  # of the route
    to_share: float


@dataclass(frozen=True)
class Check:
    frames: int
    placed_share: float
    weak_stretches: list[Stretch]
    method: str


def tried_frames(route: Route) -> list[int]:
    frames = route.places["frame"]
    return list(((frames[:-1] + frames[1:]) // 2).tolist())


def check_route(route: Route, network: PlaceNetwork, views: Iterable[View]) -> Check:
    """`views` are the first flight's. One is tried for each place, with no memory of the others.

    It is the frame midway to the next keyframe. Where every frame became a keyframe, it is the
    keyframe itself with its own bin shut, so that only its neighbours can vouch for it.
    """
    frames, middles = route.places["frame"], tried_frames(route)
    place_of = {frame: place for place, frame in enumerate(middles)}
    placed, unseen = np.zeros(len(middles), bool), 0
    for view in views:
        if (place := place_of.get(view.index)) is not None:
            is_keyframe = view.index == frames[place]
            unseen += not is_keyframe
            placed[place] = _is_placed(route, network, view, place, is_keyframe)
    mostly_unseen = unseen > len(middles) / 2
    method = "frames between keyframes" if mostly_unseen else "keyframes with their own bin shut"
    return Check(len(middles), float(placed.mean()), _weak_stretches(placed, frames), method)


def _is_placed(route: Route, network: PlaceNetwork, view: View, place: int, shut: bool) -> bool:
    sight = Sight(view.image, route.camera, view.level_from_optical)
    answer = network(sight)
    if shut:
        answer = replace(
            answer, scores=np.where(np.arange(len(answer.scores)) == place, -1, answer.scores)
        )
    fix = answer.fix(0.0)
    rows = route.keyframes
    if route.spacing_m is None:
        return bool(abs(rows["place"][fix.keyframe] - place) <= TOLERANCE)
    apart = np.linalg.norm(rows["position"][fix.keyframe] - rows["position"][place])
    proven = align(sight, reference_of(route, int(answer.scores.argmax())), fix, route.scale_m)
    return bool(apart <= (TOLERANCE + 1) * route.scale_m and proven)


def _weak_stretches(placed: Array, frames: Array) -> list[Stretch]:
    stretches = []
    for good, run in itertools.groupby(range(len(placed)), key=lambda place: placed[place]):
        places = list(run)
        if not good and len(places) >= min(WEAK_RUN, len(placed)):
            first, last = places[0], places[-1] + 1
            shares = (first / len(placed), last / len(placed))
            stretches.append(Stretch(int(frames[first]), int(frames[last]), *shares))
    return stretches
