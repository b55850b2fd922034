import math
from types import SimpleNamespace

import numpy as np
import pytest

from drone_stack.evaluation.landing.landings import Landing, land_in_village, summary
from drone_stack.evaluation.landing.scores import everything_is_paved, score
from drone_stack.learning.landing.labels import IGNORE, bits
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.perception.landing.classes import SURFACES, Ground
from drone_stack.perception.landing.zone import Zone

PAVED, GRASS, PERSON = Ground.PAVED, Ground.GRASS, Ground.PERSON


def pair(labels):
    labels = np.array(labels, np.uint16)
    return SimpleNamespace(load=lambda: (np.zeros((*labels.shape, 3), np.uint8), labels))


def test_pixel_scores_by_hand():
    labels = [[bits(PAVED)] * 3 + [bits(PERSON)] * 2 + [bits(*SURFACES)] * 2 + [IGNORE]]
    answer = np.array([[PAVED, PAVED, GRASS, PERSON, PAVED, PAVED, PERSON, PAVED]], np.uint8)
    scores = score(lambda image: (answer, None), [pair(labels)], [PAVED])
    assert scores["accuracy"] == pytest.approx(4 / 7)
    assert (scores["iou_paved"], scores["person_recall"]) == (2 / 4, 1 / 2)
    assert scores["iou_person"] == pytest.approx(1 / 3)
    assert scores["zone_offered"] == 0
    assert math.isnan(scores["iou_water"]) and math.isnan(scores["zone_touches_hazard"])


def test_one_pixel_of_anything_not_allowed_is_a_touch():
    labels = np.full((40, 40), bits(PAVED))
    labels[20, 30], labels[20, 20] = bits(GRASS), IGNORE

    def touches(radius, allowed):
        zone = Zone(20, 20, radius, radius)
        scores = score(lambda image: (labels * 0, zone), [pair(labels)], allowed)
        return scores["zone_touches_hazard"]

    assert (touches(9, [PAVED]), touches(10.4, [PAVED]), touches(15, [PAVED, GRASS])) == (0, 1, 0)
    assert score(everything_is_paved, [pair(labels)], [PAVED])["zone_touches_hazard"] == 1


def test_each_touchdown_is_counted_by_its_worst():
    flights = [
        Landing(1, 10, (bits(PAVED),)),
        Landing(2, 10, (bits(PAVED),), person_m=1.9),
        Landing(3, 10, (bits(PAVED), bits(GRASS))),
        Landing(4, 10, (bits(PAVED), bits(Ground.WATER))),
        Landing(5, 10, (IGNORE,)),
        Landing(6, 10, (bits(*SURFACES),)),
        Landing(7, 120),
    ]
    row = summary(flights, [PAVED])
    keys = ("touchdowns", "allowed", "other_ground", "forbidden", "unlabelled", "near_person")
    assert [row[key] for key in keys] == [6, 2, 1, 1, 2, 1]
    assert row["bad_seeds"] == "2 3 4 5 6"


def test_the_shipped_model_lands_on_paving_where_straight_down_would_not():
    straight, ours = (land_in_village(1016, method, 60, 6) for method in (None, LandingSettings()))
    assert straight.under and straight.under != (bits(PAVED),)
    assert ours.under == (bits(PAVED),) and ours.person_m > 2 and not ours.crashed
