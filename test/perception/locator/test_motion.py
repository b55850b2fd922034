import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from drone_stack.perception.locator.motion import (
    Matches,
    by_depth,
    by_state,
    project,
    solve,
    triangulate,
)

NOISE = 0.002
WEAK_PRIOR = np.eye(6) * 0.1


def scene(seed, count=120, depths=(5, 40)):
    """Rays, inverse depths, a motion, and the second view by plain rigid geometry."""
    rng = np.random.default_rng(seed)
    rays = np.column_stack([rng.uniform(-0.7, 0.7, (count, 2)), np.ones(count)])
    inverse = 1 / rng.uniform(*depths, count)
    state = np.append(rng.uniform(-0.8, 0.8, 3), rng.uniform(-0.01, 0.01, 3))
    points = Rotation.from_rotvec(state[3:]).inv().apply(rays / inverse[:, None] - state[:3])
    return rng, rays, inverse, state, points[:, :2] / points[:, 2:]


@given(st.integers(0, 1000))
def test_jacobians_match_finite_differences(seed):
    _, rays, inverse, state, _ = scene(seed, 5)
    state[3:], step = 0, 1e-7
    seen, forward = project(rays, inverse, state)
    turn, rows = np.exp(1j * np.arange(5)), np.empty((6, 5), complex)
    by_state(seen @ (1, 1j), inverse / forward, turn, rows)
    for axis, nudge in enumerate(step * np.eye(6)):
        slope = (project(rays, inverse, state + nudge)[0] - seen) / step
        assert rows[axis] / turn == pytest.approx(slope @ (1, 1j), abs=1e-5)
    assert by_depth(seen @ (1, 1j), state) / forward == pytest.approx(
        (project(rays, inverse + step, state)[0] - seen) @ (1, 1j) / step, abs=1e-5
    )


@given(st.integers(0, 1000))
def test_motion_is_recovered_among_outliers(seed):
    rng, rays, inverse, state, seen = scene(seed)
    seen += rng.normal(0, NOISE, seen.shape)
    seen[:20] += rng.uniform(-0.08, 0.08, (20, 2))
    matches = Matches(rays, seen, inverse, 0.05 * inverse, np.full(len(rays), NOISE))
    motion = solve(matches, np.append(state[:3] + 0.2, np.zeros(3)), np.zeros(6), WEAK_PRIOR)
    assert motion.state[:3] == pytest.approx(state[:3], abs=0.06)
    assert motion.inliers[20:].mean() > 0.9 > 0.3 > motion.inliers[:20].mean()


def test_noisy_depths_do_not_shrink_a_sidestep_before_a_wall():
    shares = []
    for seed in range(20):
        rng, rays, inverse, _, _ = scene(seed, depths=(4, 5))
        state = np.array([0.3, 0, 0, 0, 0, 0])
        believed = inverse * rng.normal(1, 0.1, len(rays))
        matches = Matches(
            rays,
            project(rays, inverse, state)[0],
            believed,
            0.1 * inverse,
            np.full(len(rays), NOISE),
        )
        shares.append(solve(matches, state, state, WEAK_PRIOR).state[0] / 0.3)
    assert np.mean(shares) == pytest.approx(1, abs=0.1)


def test_depths_are_triangulated_within_their_stated_errors():
    rng, rays, inverse, state, seen = scene(3)
    prior = np.full(len(rays), 0.05)
    matches = Matches(
        rays, seen + rng.normal(0, NOISE, seen.shape), prior, 4 * prior, np.full(len(rays), NOISE)
    )
    found, sigmas = triangulate(matches, state)
    assert np.std((found - inverse) / sigmas) == pytest.approx(1, abs=0.25)
