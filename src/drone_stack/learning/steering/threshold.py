"""The collision probability from which the way counts as blocked, chosen on validation frames."""

import math

import numpy as np

from drone_stack.core.geometry import Array

FREE_PASSED = 0.75  # the share of free frames that recall may not eat into
LEAST_FREE_PASSED = 0.5  # nor may anything else


def threshold_for_recall(risks: Array, recall: float) -> float:
    """The highest threshold that catches `recall` of the blocked frames with these risks."""
    return float(np.sort(risks)[::-1][math.ceil(recall * len(risks) - 1e-9) - 1])


def _equal_error(blocked: Array, free: Array) -> float:
    """The highest threshold that misses no greater share of `blocked` than it stops of `free`."""
    risks = np.concatenate([blocked, free])
    missed = np.searchsorted(np.sort(blocked), risks) * len(free)
    stopped = (len(free) - np.searchsorted(np.sort(free), risks)) * len(blocked)
    return float(risks[missed <= stopped].max())


def choose_threshold(risks: Array, labels: Array, recall: float) -> float:
    """Low enough for `recall`, unless that would stop too many free frames.

    Without that floor, one obstacle that the model misses outright would block every frame. The
    floor gives way while misses are commoner than false alarms, since a miss costs more.
    """
    blocked, free = risks[labels == 1], risks[labels == 0]
    wanted = threshold_for_recall(blocked, recall) if len(blocked) else 0.5
    if not len(free):
        return wanted
    least, usual = np.quantile(free, (LEAST_FREE_PASSED, FREE_PASSED), method="higher")
    return max(wanted, float(np.clip(_equal_error(blocked, free), least, usual)))
