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
    assert person.confirmed and not person.restless and not person.velocity.any()


def test_a_newcomer_may_be_a_walker_who_has_paused():
    new, settled = followed(np.zeros((20, 2))), followed(np.zeros((80, 2)))
    assert new.stray_m(new.last.stamp + 5, 0.4) > 3
    assert settled.stray_m(settled.last.stamp + 5, 0.4) == 0


def test_a_still_thing_that_fades_is_dropped_but_a_walker_may_be_anywhere_near():
    thing, walker = followed(np.zeros((12, 2))), followed([(0.13 * n, 0.0) for n in range(21)])
    for n in range(21, 60):
        thing.miss(0.1 * n, expected=True)
        walker.miss(0.1 * n, expected=True)
    assert walker.confirmed and not thing.confirmed
    assert walker.at(6) == pytest.approx([2.6, 0]) and walker.stray_m(6, 0.4) > 4


def test_a_blob_that_slides_briefly_is_heeded_but_only_briefly():
    blob = followed([(0.0, 0.0)] * 5 + [(0.2 * n, 0.0) for n in range(7)])
    blob.miss(2.0, expected=False)
    assert blob.velocity[0] > 0.5
    blob.miss(4.0, expected=False)
    assert blob.confirmed and not blob.velocity.any() and not blob.restless


def test_someone_who_has_just_stopped_may_set_off_again_but_not_for_ever():
    walk = [(0.13 * n, 0.0) for n in range(20)]
    paused, settled = followed(walk + walk[-1:] * 30), followed(walk + walk[-1:] * 200)
    assert not paused.velocity.any() and paused.stray_m(paused.last.stamp + 2, 0.4) > 2
    assert settled.stray_m(settled.last.stamp + 2, 0.4) == 0
