import numpy as np
import pytest

from drone_stack.perception.locator.belief import PlaceBelief

PLACES = 150


def follow(true_places, lift=0.1, decoy=None, seed=0):
    """Beliefs for weak, noisy scores, on which single frames are often wrong."""
    rng, belief, answers = np.random.default_rng(seed), PlaceBelief(PLACES), []
    for place in true_places:
        scores = rng.normal(0, 0.03, PLACES)
        for peak in (place, decoy and decoy(place)):
            if peak is not None:
                scores += lift * np.exp(-0.5 * ((np.arange(PLACES) - peak) / 1.5) ** 2)
        view = rng.normal(size=200)
        answers.append(belief.update(scores, view / np.linalg.norm(view)))
    return np.array(answers, float)


@pytest.mark.parametrize("pace", [0.5, 1.0, 1.7])
def test_a_sequence_is_followed_at_any_pace(pace):
    true = np.arange(0, PLACES - 1, pace)
    assert (np.abs(follow(true) - true) <= 2).mean() > 0.9


def test_the_pace_may_change():
    true = np.cumsum(1 + 0.6 * np.sin(np.arange(130) / 8))
    assert (np.abs(follow(true, lift=0.13) - true) <= 2).mean() > 0.9


def test_a_strange_place_is_lost_even_if_it_resembles_one_keyframe():
    assert np.isnan(follow([None] * 100)).all()
    assert np.isnan(follow([60] * 100, lift=0.08)).mean() > 0.95


def test_a_look_alike_stretch_is_not_jumped_to():
    true = np.arange(60.0)
    answers = follow(true, decoy=lambda place: place + 80 if place > 20 else None)
    assert np.nanmax(np.abs(answers - true)) <= 3


def test_one_good_photo_is_enough():
    assert follow([90], lift=0.4)[0] == pytest.approx(90, abs=1)
