"""How well a model segments labelled photographs, and how safe its zones are."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.core.progress import Progress, silent
from drone_stack.learning.landing.datasets import Pair
from drone_stack.learning.landing.labels import IGNORE, bits
from drone_stack.perception.landing.classes import NAMES, Ground
from drone_stack.perception.landing.finder import ZoneFinder
from drone_stack.perception.landing.zone import Zone

Answer = Callable[[Array], tuple[Array, Zone | None]]  # an image's classes, and its zone
LABELS = np.arange(1 << len(Ground))


def score_model(
    finder: ZoneFinder, pairs: Sequence[Pair], progress: Progress = silent
) -> dict[str, float]:
    def answer(image: Array) -> tuple[Array, Zone | None]:
        finding = finder(image)
        seen = finding.segmentation
        classes = seen.likeliest if finder.settings.method == "paper" else seen.mask
        return classes(image.shape[1], image.shape[0]), finding.zone

    return score(answer, pairs, finder.settings.allowed, progress)


def everything_is_paved(image: Array) -> tuple[Array, Zone]:
    height, width = image.shape[:2]
    radius = min(width, height) / 2
    zone = Zone((width - 1) / 2, (height - 1) / 2, radius, radius)
    return np.full((height, width), Ground.PAVED, np.uint8), zone


def score(
    answer: Answer, pairs: Sequence[Pair], allowed: Sequence[Ground], progress: Progress = silent
) -> dict[str, float]:
    """Pixel counts are summed over all pairs. A figure that the labels cannot give is NaN."""
    counts = np.zeros((len(LABELS), len(Ground)), np.int64)
    touched = []
    for done, pair in enumerate(pairs, 1):
        image, labels = pair.load()
        classes, zone = answer(image)
        joint = labels.astype(np.int64) * len(Ground) + classes
        counts += np.bincount(joint.ravel(), minlength=counts.size).reshape(counts.shape)
        if zone:
            touched.append(labels_under(zone, labels))
        progress("scoring", done / len(pairs))
    hazards = sum(bool((under & bits(*allowed) == 0).any()) for under in touched)
    people = sum(bits(Ground.PERSON) in under for under in touched)
    return {
        "frames": len(pairs),
        "zone_offered": len(touched) / len(pairs),
        "zone_touches_hazard": _ratio(hazards, len(touched)),
        "zone_touches_person": _ratio(people, len(touched)),
        **pixel_scores(counts),
    }


def labels_under(zone: Zone, labels: Array) -> Array:
    inside = np.zeros(labels.shape, np.uint8)
    cv2.fillConvexPoly(inside, np.rint(zone.outline(96) * 16).astype(np.int32), 1, shift=4)
    return np.setdiff1d(labels[inside > 0], [IGNORE])


def pixel_scores(counts: Array) -> dict[str, float]:
    """From counts (label, answer). A coarse label judges only the classes that it rules out."""
    permits = (LABELS[:, None] >> np.arange(len(Ground))) & 1 == 1
    labelled = LABELS != IGNORE
    people = counts[bits(Ground.PERSON)]
    scores = {
        "accuracy": _ratio(counts[permits].sum(), counts[labelled].sum()),
        "person_recall": _ratio(people[Ground.PERSON], people.sum()),
    }
    for ground, name in zip(Ground, NAMES, strict=True):
        true = counts[bits(ground)]
        false = counts[labelled & ~permits[:, ground], ground].sum()
        scores[f"iou_{name}"] = _ratio(true[ground], true.sum() + false) if true.any() else math.nan
    return scores


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan
