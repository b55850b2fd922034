"""`hall` and `hall-rectangle`: one lap of a furnished room, for the Tello-like vehicle."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.simulation import textures
from drone_stack.simulation.airframe import TELLO_LIKE
from drone_stack.simulation.course import Course, gates_along
from drone_stack.simulation.obstacles import add_obstacles
from drone_stack.simulation.props import add_gates
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene, World

HALF_SIZE_M = (8.0, 6.5)
CEILING_M = 3.6
CIRCLE_RADIUS_M = 3.5
RECTANGLE_HALF_M = (4.5, 3.0)
CORNER_ROUNDING_M = 0.8
STEP_M = 0.02


def build(scenario: Scenario) -> World:
    rng = scenario.world_rng("hall")
    plan, gate_shares = _rectangle() if scenario.world == "hall-rectangle" else _circle()
    along = arc_lengths(plan)
    share = along / along[-1]
    heights = 1.0 + 0.3 * (1 - np.cos(4 * np.pi * share)) * rng.uniform(0.6, 1.0)
    points = np.column_stack([plan, heights])
    gates = gates_along(points, gate_shares * along[-1], opening_m=1.0)

    scene = Scene(scenario)
    scene.light((0.4, 0.3, -0.8), strength=0.4, ambient=0.65)
    _room(scene, rng)
    add_gates(scene, gates, lambda xy: np.zeros(len(xy)))
    # A pilot who is this close to the gates wobbles less: about 0.15 m at the peaks.
    course = Course(points, gates, teaching_speed=0.7, wobble_m=0.07)
    add_obstacles(scene, course, lambda xy: np.zeros(len(xy)))
    return scene.finish(TELLO_LIKE, np.append(plan[0], 0.0), 0.0, course)


def _circle() -> tuple[Array, Array]:
    angles = np.arange(0, 2 * np.pi, STEP_M / CIRCLE_RADIUS_M)
    plan = CIRCLE_RADIUS_M * np.column_stack([np.sin(angles), -np.cos(angles)])
    return plan, (np.arange(6) + 0.5) / 6


def _rectangle() -> tuple[Array, Array]:
    """From near one corner, with a gate in the middle of each side."""
    x, y = RECTANGLE_HALF_M
    corners = np.array([[-x + 2, -y], [x, -y], [x, y], [-x, y], [-x, -y], [-x + 2, -y]])
    knots = arc_lengths(corners)
    along = np.arange(0, knots[-1], STEP_M)
    plan = np.column_stack([np.interp(along, knots, axis) for axis in corners.T])
    plan = gaussian_filter1d(plan, CORNER_ROUNDING_M / STEP_M, axis=0, mode="wrap")
    middles = np.array([[0, -y], [x, 0], [0, y], [-x, 0]])
    nearest = np.linalg.norm(plan - middles[:, None], axis=2).argmin(axis=1)
    return plan, arc_lengths(plan)[nearest] / arc_lengths(plan)[-1]


def _room(scene: Scene, rng: np.random.Generator) -> None:
    x, y = HALF_SIZE_M
    boards = scene.material(textures.tiled(rng, (0.55, 0.42, 0.3)), 4.0, swappable=True)
    scene.add("floor", "box", (0, 0, -0.5), (x, y, 0.5), boards)
    scene.add("wall", "box", (0, 0, CEILING_M + 0.5), (x, y, 0.5), (0.9, 0.9, 0.88))
    for side, (reach, half_width) in enumerate([(x, y), (y, x)] * 2):
        turn = rotation(yaw=side * np.pi / 2)
        paint = tuple(rng.uniform(0.68, 0.85, 3))
        plaster = scene.material(textures.mottled(rng, paint, paint, grain=0.02), swappable=True)
        size = (0.4, 2 * half_width, CEILING_M)
        scene.block("wall", turn @ (reach + 0.2, 0, 0), size, plaster, side * np.pi / 2)
        for along in np.arange(-half_width + 1.2, half_width - 1, 1.9):
            if rng.random() < 0.7:
                corner = turn @ (reach - 0.02, along + 0.5, rng.uniform(1.2, 2.0))
                across, up = turn @ (0, -rng.uniform(0.6, 1.3), 0), (0, 0, rng.uniform(0.6, 1.1))
                scene.panel("wall", corner, across, up, scene.material(_picture(rng)))
            if rng.random() < 0.75:
                extent = rng.uniform((0.4, 0.7, 0.5), (1.0, 1.6, 2.0))
                base = turn @ (reach - extent[0] / 2 - rng.uniform(0.05, 0.8), along, 0)
                finish = textures.tiled(rng, tuple(rng.uniform(0.2, 0.75, 3)), tiles=4, size=128)
                look = scene.material(finish, swappable=True)
                scene.block("furniture", base, extent, look, side * np.pi / 2)


def _picture(rng: np.random.Generator) -> Array:
    canvas = textures.mottled(rng, tuple(rng.random(3)), tuple(rng.random(3)), grain=0.05)
    for _ in range(6):
        corners = rng.integers(0, len(canvas), (3, 2), dtype=np.int32)
        cv2.fillConvexPoly(canvas, corners, rng.integers(0, 255, 3).tolist(), cv2.LINE_AA)
    return canvas
