"""Insertion and deletion scores (Petsiuk et al. 2018): does a map point at what the model uses?"""

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.perception.steering.judgement import Judge, Judgement

STEPS = 8
BLUR_SHARE = 1 / 12  # of the frame's width: what stands in for a patch that is taken away


def _chance(judgement: Judgement, head: str) -> float:
    return judgement.collision if head == "collision" else judgement.chances[head]


def insertion_and_deletion(
    judge: Judge, image: Array, head: str, patches: Array
) -> tuple[float, float]:
    """The head's mean probability as patches are put in, or taken out, strongest first.

    A faithful map scores high on the first and low on the second.
    """
    height, width = image.shape[:2]
    blurred = cv2.stackBlur(image, (2 * round(2 * BLUR_SHARE * width) + 1,) * 2)
    order = np.argsort(np.argsort(-patches, axis=None)).reshape(patches.shape) / patches.size
    ranks = cv2.resize(order, (width, height), interpolation=cv2.INTER_NEAREST)[..., None]
    shares = np.linspace(0, 1, STEPS + 1)

    def area(first: Array, rest: Array) -> float:
        chances = np.array([_chance(judge(np.where(ranks < s, first, rest)), head) for s in shares])
        return float((chances[1:] + chances[:-1]).mean() / 2)

    return area(image, blurred), area(blurred, image)
