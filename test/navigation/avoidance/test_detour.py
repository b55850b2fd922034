import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from drone_stack.navigation.avoidance.detour import find_detour

SHAPE, MIDDLE = (30, 41), 20
NOTHING, ANYWHERE = np.zeros(SHAPE, bool), np.ones(SHAPE, bool)


def marked(*blocks):
    cells = NOTHING.copy()
    for row, first, last in blocks:
        cells[row, first : last + 1] = True
    return cells


def visited(corners):
    cells = NOTHING.copy()
    for (row, column), (next_row, next_column) in itertools.pairwise(corners):
        assert (next_row, next_column) == (row + 1, column) or next_row == row
        cells[next_row, min(column, next_column) : max(column, next_column) + 1] = True
    return cells


def test_it_passes_on_the_nearer_side_and_rejoins_for_the_next_gate():
    gate = marked((25, 16, 16), (25, 24, 24))
    way = visited(find_detour(marked((10, 19, 26)), gate, ANYWHERE, (0, MIDDLE)))
    assert np.flatnonzero(way[10]).max() <= 19 - 5
    assert np.flatnonzero(way[25]).tolist() == np.flatnonzero(way[1]).tolist() == [MIDDLE]


def test_a_gate_alone_is_flown_straight_through():
    corners = find_detour(NOTHING, marked((9, 18, 18), (9, 22, 22)), ANYWHERE, (0, MIDDLE))
    assert {column for _, column in corners} == {MIDDLE}


def test_between_two_things_it_returns_to_the_line():
    way = visited(find_detour(marked((4, 19, 21), (26, 19, 21)), NOTHING, ANYWHERE, (0, 12)))
    assert np.flatnonzero(way[12:21].any(axis=0)).tolist() == [MIDDLE]


def test_a_side_once_chosen_is_kept_though_the_other_is_a_little_cheaper():
    post = marked(*((row, 24, 24) for row in range(13, 20)))
    new = marked((6, 17, 21), (7, 17, 21), (8, 17, 21))
    assert np.flatnonzero(visited(find_detour(new, post, ANYWHERE, (0, MIDDLE)))[7]).max() < 17
    assert np.flatnonzero(visited(find_detour(new, post, ANYWHERE, (0, 24)))[7]).min() > 21


def test_it_goes_only_where_the_camera_has_looked():
    new, seen = marked((10, 19, 26)), ANYWHERE.copy()
    seen[:, :19] = False
    assert np.flatnonzero(visited(find_detour(new, NOTHING, seen, (0, MIDDLE)))[10]).min() > 29
    seen[:, 28:] = False
    assert find_detour(new, NOTHING, seen, (0, MIDDLE)) is None


blocks = st.tuples(st.integers(6, 29), st.integers(0, 40), st.integers(0, 25))


@given(st.lists(blocks, min_size=1, max_size=5))
def test_a_detour_keeps_its_distance_from_everything_new(things):
    new = marked(*((row, first, first + width) for row, first, width in things))
    if (corners := find_detour(new, NOTHING, ANYWHERE, (0, MIDDLE))) is not None:
        columns_away = ndimage.distance_transform_edt(~new, sampling=(2, 1))
        assert columns_away[visited(corners)].min() >= 4
        assert (corners[0], corners[-1][0]) == ((0, MIDDLE), SHAPE[0] - 1)
