"""The cheapest way forward through the lane's grid, by dynamic programming over its rows."""

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.navigation.avoidance.lane import grown

# Rows before a thing, rows after it and columns to each side. A camera sees only the front of
# what is new, so more is kept clear behind it.
NEW_FORBIDDEN, NEW_SHUNNED = (1, 3, 3), ((2, 4, 4), (3, 5, 5), (3, 5, 6))
OLD_FORBIDDEN, OLD_SHUNNED = (0, 0, 1), ((1, 1, 2), (1, 1, 3))
FORBIDDEN, SHUNNED, SIDESTEP = 1000.0, 6.0, 1.0  # costs of a cell
ASTRAY = 0.6  # for each column: only the line is proven, and a post beside it may be forgotten
LOYAL_ROWS = 8  # for so many, the line's other side is shunned once the drone has chosen one
LEEWAY = 2  # cells from the start within which a forbidden one is only on the way out


def find_detour(
    new: Array, old: Array, allowed: Array, start: tuple[int, int]
) -> list[tuple[int, int]] | None:
    """Corners (row, column) from `start` to the last row; None if there is no way.

    `new` and `old` mark what is in the way, and the middle column is the route.
    """
    columns = np.arange(new.shape[1])
    left = columns - len(columns) // 2
    astray = np.abs(left)
    beside = astray > 0  # the teaching flight shows that the old things can be passed
    forbidden = grown(new, *NEW_FORBIDDEN) | (grown(old, *OLD_FORBIDDEN) & beside) | ~allowed
    costs = FORBIDDEN * forbidden + SHUNNED * sum(grown(new, *reach) for reach in NEW_SHUNNED)
    costs += SHUNNED / 2 * sum(grown(old, *reach) & beside for reach in OLD_SHUNNED)
    if astray[start[1]] > 1:
        costs[start[0] : start[0] + LOYAL_ROWS, left * left[start[1]] < 0] += SHUNNED

    totals, came_from = np.where(columns == start[1], 0.0, np.inf), []
    for row in costs[start[0] :]:
        crossing = np.cumsum(row + SIDESTEP) - row / 2
        options = totals + row + np.abs(crossing[:, None] - crossing)  # leaving by, entering by
        came_from.append(options.argmin(axis=1))
        totals = options.min(axis=1) + ASTRAY * astray
    column, corners = int((totals + SIDESTEP * astray).argmin()), []
    for index in reversed(range(start[0], len(costs))):
        entry = int(came_from[index - start[0]][column])
        corners += [(index, column), (index, entry)]
        column = entry
    corners.reverse()
    for (index, first), (_, last) in zip(corners[::2], corners[1::2], strict=True):
        crossed = np.arange(min(first, last), max(first, last) + 1)
        far = (np.abs(crossed - start[1]) > LEEWAY) | (index - start[0] >= LEEWAY)
        if (forbidden[index, crossed] & far).any():
            return None
    return list(dict.fromkeys(corners))
