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
    moved = _moving(state).dot(_points(rays, inverse_depths))
    return (moved[:2] / np.maximum(moved[2], MIN_FORWARD)).T, moved[2]


def _points(rays: Array, inverse_depths: Array) -> Array:
    """(4, n): NumPy is quick along long rows."""
    return np.concatenate([rays.T, inverse_depths[None]])


def _moving(state: Array) -> Array:
    """(3, 4): takes `_points` to the second view."""
    tx, ty, tz, wx, wy, wz = state.tolist()
    turn = ((1.0, wz, -wy), (-wz, 1.0, wx), (wy, -wx, 1.0))
    return np.array([(x, y, z, -x * tx - y * ty - z * tz) for x, y, z in turn])


def _complex(positions: Array) -> Array:
    return np.ascontiguousarray(positions, float).view(complex)[:, 0]


def by_state(seen: Array, inverse_depths: Array, turn: Array, out: Array) -> None:
    """Fills six rows with the derivatives of `project`, complex like `seen`, times `turn`.

    The inverse depths are those in the second view.
    """
    turned, near = turn * seen, inverse_depths.astype(complex)
    np.multiply(turn, -near, out[0])
    np.multiply(out[0], 1j, out[1])
    np.multiply(turned, near, out[2])
    np.add(turned * seen.imag, turn * 1j, out[3])
    np.subtract(-turn, turned * seen.real, out[4])
    np.multiply(turned, -1j, out[5])


def by_depth(seen: Array, state: Array) -> Array:
    """Likewise by each inverse depth, once divided by the `forward` of `project`."""
    tx, ty, tz = state[:3].tolist()
    return np.asarray(seen * tz - complex(tx, ty))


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
    state, believed, sigmas = start.copy(), matches.inverse_depths, matches.inverse_depth_sigmas
    seen, points = _complex(matches.seen), _points(matches.rays, believed)
    expected, system = np.empty_like(seen), np.empty((7, len(seen)), complex)
    # As real numbers, each point has two columns: along its epipolar line, and across it.
    rows, errors = system.view(float), np.repeat(matches.noise, 2)
    depths, stretched = points[3], errors[::2]
    for tolerance in tolerances:
        moved = _moving(state).dot(points)
        forward = np.maximum(moved[2], MIN_FORWARD)
        np.divide(moved[0], forward, expected.real)
        np.divide(moved[1], forward, expected.imag)
        line = by_depth(expected, state)
        line[line == 0] = 1e-30  # without motion, any axis will do
        length = np.abs(line)
        turn, slope = line.conj() / length, length / forward
        by_state(expected, depths / forward, turn, system)
        np.add(turn * (seen - expected), slope * (depths - believed), system[6])
        smear = slope * sigmas
        np.hypot(matches.noise, smear, stretched)
        rows /= errors
        squared = np.abs(system[6]) ** 2
        normal = (rows * (tolerance**2 / (tolerance**2 + squared)).repeat(2)).dot(rows.T)
        covariance = cv2.invert(normal[:6, :6] + prior_information)[1]  # quicker than NumPy's
        step = covariance.dot(normal[:6, 6] + prior_information.dot(prior - state))
        state += step
        shift = (rows[6] - step.dot(rows[:6]))[::2] * smear / stretched
        shift = np.minimum(np.maximum(shift, -MAX_SHIFT), MAX_SHIFT)
        np.maximum(believed + sigmas * shift, 0.0, out=depths)
    return Motion(state, covariance, squared < INLIER_SIGMAS**2)


def triangulate(matches: Matches, state: Array) -> tuple[Array, Array]:
    """Inverse depths and their standard deviations, given the motion and the matches' priors."""
    depths, prior_weight = matches.inverse_depths, matches.inverse_depth_sigmas**-2.0
    for _ in range(3):
        expected, forward = project(matches.rays, depths, state)
        slope = by_depth(_complex(expected), state) / np.maximum(forward, MIN_FORWARD)
        slope /= matches.noise
        information = np.abs(slope) ** 2 + prior_weight
        pull = (slope.conj() * _complex(matches.seen - expected)).real / matches.noise
        pull += prior_weight * (matches.inverse_depths - depths)
        depths = np.maximum(depths + pull / information, 0)
    return depths, information**-0.5
