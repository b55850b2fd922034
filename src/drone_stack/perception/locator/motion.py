"""How a camera moved between two views, from points whose depth is more or less known.

A point lies on ray r (z = 1) at inverse depth d in the first view. A second camera, moved by t
and turned by the small angle w, sees it along (r - d t) - w x (r - d t). All is in the first
view's optical frame, and image positions are in units of the focal length.

Derivatives treat a position as the complex number x + iy, which halves the work.
"""

from dataclasses import dataclass

import cv2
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
    wx, wy, wz = state[3:].tolist()
    turn = np.array([[1, -wz, wy], [wz, 1, -wx], [-wy, wx, 1]])
    moved = turn.T @ (rays.T - state[:3, None] * inverse_depths)  # NumPy is quick along long rows
    return (moved[:2] / np.maximum(moved[2], MIN_FORWARD)).T, moved[2]


def _complex(positions: Array) -> Array:
    return np.asarray(positions[:, 0] + 1j * positions[:, 1])


def jacobians(seen: Array, forward: Array, inverse_depths: Array, t: Array) -> tuple[Array, Array]:
    """Of `project`, complex like `seen`: by the state (6, n), and by each inverse depth (n,)."""
    nearness = 1 / np.maximum(forward, MIN_FORWARD)
    d = inverse_depths * nearness
    rows = [-d, -1j * d, d * seen, seen.imag * seen + 1j, -1 - seen.real * seen, -1j * seen]
    return np.array(rows), (seen * t[2] - complex(t[0], t[1])) * nearness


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
    seen, noise = _complex(matches.seen), matches.noise
    system = np.empty((7, len(seen)), complex)
    along, across = system.real, system.imag
    for tolerance in tolerances:
        positions, forward = project(matches.rays, depths, state)
        expected = _complex(positions)
        system[:6], by_depth = jacobians(expected, forward, depths, state[:3])
        system[6] = seen - expected + by_depth * (depths - matches.inverse_depths)
        # Turned so that the epipolar line is the real axis, each axis has an error of its own.
        by_depth[by_depth == 0] = 1e-30  # without motion, any axis will do
        slope = np.abs(by_depth)
        system *= by_depth.conj() / slope
        smear = slope * sigmas
        stretched = np.sqrt(noise * noise + smear * smear)
        along /= stretched
        across /= noise
        squared = along[6] ** 2 + across[6] ** 2
        weighted = system * (1 / (1 + squared / tolerance**2))
        normal = weighted.view(float) @ system.view(float).T
        covariance = cv2.invert(normal[:6, :6] + prior_information)[1]  # quicker than NumPy's
        step = covariance @ (normal[:6, 6] + prior_information @ (prior - state))
        state += step
        shift = (along[6] - step @ along[:6]) * smear / stretched
        shift = np.minimum(np.maximum(shift, -MAX_SHIFT), MAX_SHIFT)
        depths = np.maximum(matches.inverse_depths + sigmas * shift, 0)
    return Motion(state, covariance, squared < INLIER_SIGMAS**2)


def triangulate(matches: Matches, state: Array) -> tuple[Array, Array]:
    """Inverse depths and their standard deviations, given the motion and the matches' priors."""
    depths, prior_weight = matches.inverse_depths, matches.inverse_depth_sigmas**-2.0
    for _ in range(3):
        expected, forward = project(matches.rays, depths, state)
        slope = jacobians(_complex(expected), forward, depths, state[:3])[1] / matches.noise
        information = np.abs(slope) ** 2 + prior_weight
        pull = (slope.conj() * _complex(matches.seen - expected)).real / matches.noise
        pull += prior_weight * (matches.inverse_depths - depths)
        depths = np.maximum(depths + pull / information, 0)
    return depths, information**-0.5
