"""Adding a later flight's keyframes to a route."""

from dataclasses import replace

import numpy as np

from drone_stack.core.data import Pose
from drone_stack.core.errors import DroneStackError
from drone_stack.perception.locator.aligner import sight_of
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.locator.route import MAX_KEYFRAMES, Route

MIN_PLACED_SHARE = 0.3


def with_flight(locator: Locator, flight: Route, source: object) -> Route:
    """The locator's route, plus those of `flight`'s keyframes that it can place for sure."""
    route, rows, kept = locator.route, flight.keyframes.copy(), []
    if route.spacing_m is not None and flight.spacing_m is None:
        raise DroneStackError(f"{source} has no odometry, so it cannot join a route that has")
    for index, row in enumerate(rows):
        sight = sight_of(flight, index)
        odometry = Pose(index, row["position"].copy(), float(row["yaw"]))
        fix = locator.locate(index, sight, odometry)
        if fix.keyframe is not None and (locator.proven or route.spacing_m is None):
            pose = route.pose_of(fix)
            row["position"], row["yaw"] = pose.position, pose.yaw
            row["place"] = route.keyframes["place"][fix.keyframe]
            kept.append(index)
    if len(kept) < MIN_PLACED_SHARE * len(rows):
        raise DroneStackError(
            f"{source} does not follow the first recording: "
            f"only {len(kept)} of its {len(rows)} keyframes could be placed on it"
        )
    if len(route.keyframes) + len(kept) > MAX_KEYFRAMES:
        raise DroneStackError(f"{source} would take the route over {MAX_KEYFRAMES} keyframes")
    rows["flight"] = route.keyframes["flight"].max() + 1
    jpegs = [*route.jpegs, *(flight.jpegs[index] for index in kept)]
    return replace(route, keyframes=np.concatenate([route.keyframes, rows[kept]]), jpegs=jpegs)
