"""How fast a drone may fly and still slow down in time."""

import math


def stoppable_speed(
    run_m: float, reaction_s: float, braking: float, final_speed: float = 0.0
) -> float:
    """The speed v at which v * reaction + (v² - final²) / (2 * braking) uses up the run.

    `braking` is in m/s². It is never below `final_speed`, which needs no run at all.
    """
    lost = braking * reaction_s
    squared = lost**2 + final_speed**2 + 2 * braking * max(run_m, 0)
    return max(math.sqrt(squared) - lost, final_speed)
