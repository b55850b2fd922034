import numpy as np
import pytest

from drone_stack.navigation.landing.people import Person, Sighting


def followed(path, whole=True, probability=0.9):
    sightings = [
        Sighting(0.1 * n, np.array(at), probability, 0, whole) for n, at in enumerate(path)
    ]
    person = Person(sightings[0])
    for sighting in sightings:
        person.sight(sighting)
    return person


@pytest.mark.parametrize("whole", [True, False])
def test_a_walker_is_predicted_also_while_cut_by_the_frames_edge(whole):
    person = followed([(6 - 0.13 * n, 1.0) for n in range(12)], whole)
    assert person.confirmed and person.velocity == pytest.approx([-1.3, 0])
    assert person.distance(np.zeros(1), np.zeros(1), 1.1, 6.0) == pytest.approx(1)
    assert person.distance(np.zeros(1), np.ones(1), 1.1, 0.0) == pytest.approx(4.57)


def test_a_faint_walker_is_predicted_too():
    person = followed([(6 - 0.1 * n, 1.0) for n in range(12)], probability=0.47)
    assert person.confirmed and person.velocity == pytest.approx([-1, 0])


def test_jitter_and_slipping_out_of_view_are_not_walking():
    jitter = np.random.default_rng(0).normal(0, 0.2, (15, 2))
    assert not followed(jitter).velocity.any()
    assert not followed([(6 - 0.1 * n, 0.0) for n in range(6)], whole=False).velocity.any()


def test_faint_sightings_never_add_up_to_a_person():
    assert not followed(np.zeros((50, 2)), probability=0.3).confirmed


def test_a_track_that_hops_between_two_still_things_is_not_a_walker():
    person = followed([(0.0, 0.0)] * 7 + [(1.0, 0.0)] * 7)
    assert person.confirmed and person.stray_m(5.0, 0.4) == 0


def test_someone_who_has_just_stopped_may_set_off_again_but_not_for_ever():
    walk = [(0.13 * n, 0.0) for n in range(12)]
    paused, settled = followed(walk + walk[-1:] * 30), followed(walk + walk[-1:] * 200)
    assert not paused.velocity.any() and paused.stray_m(paused.last.stamp + 2, 0.4) > 2
    assert settled.stray_m(settled.last.stamp + 2, 0.4) == 0
