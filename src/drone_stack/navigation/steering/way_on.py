"""The cheapest way across the floor plan to ground that the drone has not flown over.

Nothing is forbidden, only dear. So it leaves a dead end by the passage that it missed, and with no
other way left it takes a second look at a gap that seemed shut.
"""

import itertools
import math
from functools import cache

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from drone_stack.core.geometry import Array
from drone_stack.navigation.steering.floor_plan import CELL_M, CELLS, FloorPlan

STRIDE = 2  # cells of the floor plan to a node
NODES = CELLS // STRIDE
NEW_GROUND_M = 2.0  # beyond what has been flown over
BERTH_M = 0.65  # beyond the radius, within which nearness has a price
TURN_REACH_M = 1.5
# Prices of a metre, where one in the open costs 1.
UNSEEN_PRICE = 3.0
NEAR_PRICE = 5.0
TIGHT_PRICE = 12.0
SOLID_PRICE = 60.0
REFUSED_PRICE = 12.0
RETREAT_PRICE = 4.0  # of each metre of progress that is given up
TURN_PRICE = 5.0  # at right angles to the wanted direction


@cache
def _steps() -> csr_array:
    """The length of the step from each node to each of its eight neighbours."""
    index = np.pad(np.arange(NODES**2).reshape(NODES, NODES), 1, constant_values=-1)
    edges = []
    for x, y in set(itertools.product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        ends = np.roll(index, (x, y), (0, 1))[1:-1, 1:-1].ravel()
        (starts,) = np.nonzero(ends >= 0)
        edges.append(
            (np.full(len(starts), math.hypot(x, y) * STRIDE * CELL_M), starts, ends[starts])
        )
    lengths, starts, ends = map(np.concatenate, zip(*edges, strict=True))
    return csr_array((lengths, (starts.astype(np.int32), ends.astype(np.int32))))


def _metres_from(cells: Array) -> Array:
    distances = cv2.distanceTransform((cells == 0).astype(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(np.minimum(distances[::STRIDE, ::STRIDE], CELLS) * CELL_M)


def way_on(plan: FloorPlan, position: Array, wanted_yaw: float, radius_m: float) -> Array:
    """Points (n, 2) from `position` on. It sets out along `wanted_yaw` if that costs little."""
    centres = plan.centres(np.arange(0, CELLS, STRIDE)[:, None])
    x, y = (centres - position).T
    ranges = np.hypot(x[:, None], y).clip(CELL_M)
    along = (x[:, None] * math.cos(wanted_yaw) + y * math.sin(wanted_yaw)) / ranges
    room = _metres_from(plan.taken) - radius_m
    prices = (
        1
        + UNSEEN_PRICE * ~plan.free[::STRIDE, ::STRIDE]
        + NEAR_PRICE * np.clip(1 - room / BERTH_M, 0, 1) ** 2
        + TIGHT_PRICE * np.clip(-room / CELL_M + 0.5, 0, 1)
        + SOLID_PRICE * cv2.blur(plan.solidity, (3, 3))[::STRIDE, ::STRIDE]
        + REFUSED_PRICE * plan.refusals[::STRIDE, ::STRIDE]
        + TURN_PRICE * np.sqrt(np.abs(1 - along)) * (ranges < TURN_REACH_M)
    )
    steps = _steps()
    graph = csr_array((steps.data * prices.ravel()[steps.indices], steps.indices, steps.indptr))
    start = int(ranges.argmin())
    costs, previous = dijkstra(graph, indices=start, return_predecessors=True)
    progress = plan.progress[::STRIDE, ::STRIDE].ravel()
    # Where the way to each node leaves known ground, found by doubling the steps back.
    departures = np.where((progress > 0) | (previous < 0), np.arange(NODES**2), previous)
    for _ in range(NODES.bit_length()):
        departures = departures[departures]
    costs -= RETREAT_PRICE * progress[departures]
    novelty = _metres_from(plan.progress).ravel()
    nodes = [int(np.where(novelty >= min(NEW_GROUND_M, novelty.max()), costs, np.inf).argmin())]
    while nodes[-1] != start:
        nodes.append(previous[nodes[-1]])
    rows, columns = np.divmod(nodes[::-1], NODES)
    return np.column_stack([centres[rows, 0], centres[columns, 1]])
