"""How a camera moved between two views, from points whose depth is more or less known.

A point lies on ray r (z = 1) at inverse depth d in the first view. A second camera, moved by t
and turned by the small angle w, sees it along (r - d t) - w x (r - d t). All is in the first
view's optical frame, and image positions are in units of the focal length.
"""

from dataclasses import dataclass

import numpy as np

from drone_stack.core.geometry import Array

INLIER_SIGMAS = 3.0
MAX_SHIFT = 2.5  # sigmas, of a depth: an outlier must not drag it further
MIN_FORWARD = 0.2  # of a point's depth: nearer to the second camera, it is as good as passed


@dataclass(frozen=True)
class Matches:
    rays: Array  # (n, 3) in the first view
    seen: Array  # (n, 2) in the second
    inverse_depths: Array
    inverse_depth_sigmas: Array
    noise: Array  # standard deviation of each of `seen`


@dataclass(frozen=True)
class Motion:
    state: Array  # t, then w
    covariance: Array
    inliers: Array


def project(rays: Array, inverse_depths: Array, state: Array) -> tuple[Array, Array]:
    """Image positions (n, 2) in the second view, and each point's depth there over its first."""
    wx, wy, wz = state[3:]
    turn = np.array([[1, -wz, wy], [wz, 1, -wx], [-wy, wx, 1]])
    moved = (rays - inverse_depths[:, None] * state[:3]) @ turn
    return moved[:, :2] / np.maximum(moved[:, 2:], MIN_FORWARD), moved[:, 2]


def jacobians(seen: Array, forward: Array, inverse_depths: Array, t: Array) -> tuple[Array, Array]:
    """Of `project`: by the state (n, 2, 6), and by each point's inverse depth (n, 2)."""
    x, y = seen.T
    forward = np.maximum(forward, MIN_FORWARD)
    d, zero = inverse_depths / forward, np.zeros(len(x))
    by_state = np.array(
        [[-d, zero, d * x, x * y, -1 - x * x, y], [zero, -d, d * y, 1 + y * y, -x * y, -x]]
    )
    return by_state.transpose(2, 0, 1), (seen * t[2] - t[:2]) / forward[:, None]


def solve(
    matches: Matches,
    start: Array,
    prior: Array,
    prior_information: Array,
    tolerances: tuple[float, ...] = (12, 5, 2.5, 2),
) -> Motion:
    """Robust Gauss-Newton, one step for each tolerance (in sigmas) of its Cauchy weights.

    This is bundle adjustment with the depths eliminated: a doubtful depth widens a point's error
    along its epipolar line only. The depths must be refined along with the motion, as their errors
    would otherwise pull it towards zero.
    """
    state, depths, sigmas = start.copy(), matches.inverse_depths, matches.inverse_depth_sigmas
    for tolerance in tolerances:
        expected, forward = project(matches.rays, depths, state)
        by_state, by_depth = jacobians(expected, forward, depths, state[:3])
        misfit = matches.seen - expected + by_depth * (depths - matches.inverse_depths)[:, None]
        smear = by_depth * sigmas[:, None]
        system = _whiten(
            np.concatenate([by_state, misfit[..., None]], axis=2), smear, matches.noise
        )
        squared = (system[..., 6] ** 2).sum(axis=1)
        weighted = (system / np.sqrt(1 + squared / tolerance**2)[:, None, None]).reshape(-1, 7)
        normal = weighted.T @ weighted
        covariance = np.linalg.inv(normal[:6, :6] + prior_information)
        step = covariance @ (normal[:6, 6] + prior_information @ (prior - state))
        state += step
        shift = ((misfit - by_state @ step) * smear).sum(axis=1)
        shift /= matches.noise**2 + (smear**2).sum(axis=1)
        depths = np.maximum(matches.inverse_depths + sigmas * shift.clip(-MAX_SHIFT, MAX_SHIFT), 0)
    return Motion(state, covariance, squared < INLIER_SIGMAS**2)


def triangulate(matches: Matches, state: Array) -> tuple[Array, Array]:
    """Inverse depths and their standard deviations, given the motion and the matches' priors."""
    depths, prior_weight = matches.inverse_depths, matches.inverse_depth_sigmas**-2.0
    for _ in range(3):
        expected, forward = project(matches.rays, depths, state)
        slope = jacobians(expected, forward, depths, state[:3])[1] / matches.noise[:, None]
        information = (slope**2).sum(axis=1) + prior_weight
        pull = (slope * (matches.seen - expected)).sum(axis=1) / matches.noise
        pull += prior_weight * (matches.inverse_depths - depths)
        depths = np.maximum(depths + pull / information, 0)
    return depths, information**-0.5


def _whiten(system: Array, smear: Array, noise: Array) -> Array:
    """Multiply each point's two rows by the inverse root of noise² I + smear smearᵀ."""
    stretched = np.sqrt(noise**2 + (smear**2).sum(axis=1))
    shrink = smear / (stretched * (stretched + noise))[:, None]
    return np.asarray(
        (system - shrink[..., None] * (smear[:, None] @ system)) / noise[:, None, None]
    )
