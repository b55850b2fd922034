"""Sliding a frame's edges over a keyframe's: what refines a fix where there are no landmarks."""

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.geometry import Array
from drone_stack.perception.locator import tracking

REACH = (0.2, 1 / 3)  # of the height and the width
FLOOR = 10.0  # gradient: flat areas stay flat
GUESS_BONUS, GUESS_SIGMA = 0.08, 0.06  # the second is a share of the width


def edge_map(image: Array) -> Array:
    """Edge directions at half size and of unit norm.

    Angles are doubled, so that an edge is the same whichever side is brighter: snow swaps them.
    """
    grey = cv2.GaussianBlur(tracking.grey(image).astype(np.float32), (0, 0), 1.0)
    x, y = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    strength = cv2.magnitude(x, y) + 1e-3
    weight = 1 / (strength * (cv2.blur(strength, (15, 15)) + FLOOR))
    edges = cv2.merge([(x * x - y * y) * weight, 2 * x * y * weight])
    edges = resize(edges, grey.shape[1] // 2, grey.shape[0] // 2)
    edges = cv2.GaussianBlur(edges, (0, 0), 1.2)
    edges -= edges.mean(axis=(0, 1))
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-6))


def best_shift(live: Array, taught: Array, guess: float) -> tuple[float, float]:
    """The best match near `guess`: its score and its shift.

    Shifts are shares of the width, positive when the camera has turned left.
    """
    rows, columns = (round(share * side) for share, side in zip(REACH, live.shape, strict=False))
    padded = cv2.copyMakeBorder(live, rows, rows, columns, columns, cv2.BORDER_CONSTANT)
    scores = cv2.matchTemplate(padded, taught, cv2.TM_CCORR).max(axis=0)
    shifts = np.arange(-columns, columns + 1) / live.shape[1]
    best = (scores + GUESS_BONUS * np.exp(-0.5 * ((shifts - guess) / GUESS_SIGMA) ** 2)).argmax()
    return float(scores[best]), float(shifts[best])
