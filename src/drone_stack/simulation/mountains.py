"""`mountains`: a winding, climbing course through gates, trees and rocks, ending in a village."""

import numpy as np
from scipy.spatial import KDTree

from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.simulation import textures, village
from drone_stack.simulation.airframe import QUADCOPTER
from drone_stack.simulation.course import Course, gates_along
from drone_stack.simulation.obstacles import add_obstacles
from drone_stack.simulation.props import Trees, add_gates
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene, World
from drone_stack.simulation.terrain import Terrain

STEP_M = 0.1
GATE_SPACING_M = 15.0
GATE_OPENING_M = 2.0
MEAN_GRADE = 0.08
CLEAR_LANE_M = 4.0  # either side of the course, free of trees and rocks
TREES_PER_M = 1.2
ROCKS_PER_M = 0.6


def build(scenario: Scenario) -> World:
    rng = scenario.world_rng("mountains")
    floor = _valley_floor(rng, scenario.length)
    terrain = Terrain(rng, floor, [(floor[0], 10.0), (floor[-1], village.RADIUS_M)])
    points = _flight_line(rng, floor, terrain, scenario.length)
    distances = np.arange(GATE_SPACING_M / 2, scenario.length, GATE_SPACING_M)
    gates = gates_along(points, distances, GATE_OPENING_M)

    scene = Scene(scenario)
    sun = rng.uniform(0, 2 * np.pi)
    scene.light((0.6 * np.cos(sun), 0.6 * np.sin(sun), -0.8), strength=0.6, ambient=0.5)
    terrain.add_to(scene)
    add_gates(scene, gates, terrain.height)
    trees = Trees(scene, rng)
    _scatter(scene, rng, trees, terrain, floor)
    village.add_village(scene, trees, floor[-1], points)
    pad = np.append(points[0, :2], terrain.height(points[:1, :2]))
    course = Course(points, gates, teaching_speed=3.0, wobble_m=0.15)
    add_obstacles(scene, course, terrain.height)
    return scene.finish(QUADCOPTER, pad, 0.0, course)


def _waves(rng: np.random.Generator, along: Array, wavelengths: tuple[float, ...]) -> Array:
    """One row for each wavelength, give or take a fifth, with a random phase."""
    lengths = np.array(wavelengths) * rng.uniform(0.8, 1.2, len(wavelengths))
    return np.asarray(
        np.sin(2 * np.pi * (along / lengths[:, None] + rng.random((len(lengths), 1))))
    )


def _valley_floor(rng: np.random.Generator, length: float) -> Array:
    along = np.arange(0, length + STEP_M, STEP_M)
    heading = np.array([0.75, 0.4, 0.12]) @ _waves(rng, along, (260, 105, 50))
    heading *= np.clip(along / 40, 0, 1)  # leaves the pad heading along x
    grade = MEAN_GRADE + np.array([0.07, 0.04]) @ _waves(rng, along, (170, 70))
    grade *= np.clip(np.minimum(along - 10, length - village.RADIUS_M - along) / 30, 0, 1)
    steps = STEP_M * np.column_stack([np.cos(heading), np.sin(heading), grade])
    return np.asarray(np.cumsum(steps, axis=0) - steps[0])


def _flight_line(rng: np.random.Generator, floor: Array, terrain: Terrain, length: float) -> Array:
    along = arc_lengths(floor)
    height = 4.0 + np.array([0.9, 0.4]) @ _waves(rng, along, (90, 40))
    height = QUADCOPTER.takeoff_height_m + (height - 2.0) * np.clip(along / 25, 0, 1)
    ground = np.pad(terrain.height(floor[:, :2]), 50, mode="edge")
    smooth_ground = np.convolve(ground, np.ones(101) / 101, mode="valid")
    points = np.column_stack([floor[:, :2], smooth_ground + height])
    return points[arc_lengths(points) <= length + STEP_M]


def _scatter(
    scene: Scene, rng: np.random.Generator, trees: Trees, terrain: Terrain, floor: Array
) -> None:
    lane = KDTree(floor[::5, :2])

    def spots(per_m: float, spread_m: float, radius_m: float) -> Array:
        count = int(per_m * (len(floor) * STEP_M + 100))
        xy = floor[rng.integers(len(floor), size=count), :2] + rng.normal(0, spread_m, (count, 2))
        free = lane.query(xy)[0] > CLEAR_LANE_M + radius_m
        xy = xy[free & (np.linalg.norm(xy - floor[-1, :2], axis=1) > village.RADIUS_M)]
        return np.column_stack([xy, terrain.height(xy)])

    for foot in spots(TREES_PER_M, 28.0, Trees.MAX_RADIUS_M):
        trees.plant(foot)
    stones = [
        scene.material(textures.mottled(rng, (g, g, g), (0.4, 0.36, 0.32), 64, 0.2), swappable=True)
        for g in (0.3, 0.45, 0.6)
    ]
    for foot in spots(ROCKS_PER_M, 16.0, 1.0):
        size, attitude = rng.uniform(0.3, 1.1, 3), rotation(*rng.uniform(-1, 1, 3))
        scene.add("rock", "box", foot, size, str(rng.choice(stones)), attitude)
