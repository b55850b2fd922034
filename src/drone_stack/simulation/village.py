"""The flat village at the end of the mountain course."""

import numpy as np

from drone_stack.core.geometry import Array, rotation
from drone_stack.simulation import textures
from drone_stack.simulation.props import Trees
from drone_stack.simulation.scene import Scene

RADIUS_M = 40.0
CLEAR_LANE_M = 4.0


def add_village(scene: Scene, trees: Trees, centre: Array, course: Array) -> None:
    """Two roads, a square, a pond, houses, cars and trees. Nothing tall stands near `course`."""
    rng = scene.scenario.world_rng("village")
    turn = rotation(yaw=rng.uniform(0, np.pi))
    square = centre + turn @ np.append(rng.uniform(-6, 6, 2), 0)

    def flat(label: str, at: Array, half: tuple[float, float], look: str, lift: float) -> None:
        scene.add(label, "box", square + turn @ at, (*half, lift), look, turn)

    asphalt = textures.mottled(rng, (0.3, 0.3, 0.32), (0.38, 0.38, 0.38), grain=0.06)
    road = scene.material(asphalt, 6.0, outdoors=True)
    flat("paved", np.zeros(3), (32, 3), road, 0.02)
    flat("paved", np.zeros(3), (3, 32), road, 0.03)
    slabs = scene.material(textures.tiled(rng, (0.6, 0.57, 0.52)), 4.0, outdoors=True)
    flat("paved", np.zeros(3), (8, 8), slabs, 0.04)
    water = scene.material(textures.mottled(rng, (0.1, 0.25, 0.35), (0.15, 0.3, 0.3), grain=0.03))
    lots = [np.array([x, y, 0.0]) for x in (-24, -13, 13, 24) for y in (-24, -13, 13, 24)]
    for index in rng.permutation(len(lots)):
        at = square + turn @ lots[index]
        if index % 8 == 5:
            flat("water", lots[index], (4.5, 4), water, 0.02)
        elif np.linalg.norm(course[:, :2] - at[:2], axis=1).min() > CLEAR_LANE_M + 6:
            _house(scene, rng, at, turn) if rng.random() < 0.7 else trees.plant(at)
    for along in rng.uniform(10, 30, 4) * (1, -1, 1, -1):
        at = square + turn @ np.array([along, rng.choice((-1.8, 1.8)), 0.6])
        scene.add("vehicle", "box", at, (2.1, 0.85, 0.55), tuple(rng.uniform(0.1, 0.9, 3)), turn)


def _house(scene: Scene, rng: np.random.Generator, foot: Array, turn: Array) -> None:
    half = rng.uniform((3, 2.5, 1.4), (4.5, 3.5, 2.6))
    scene.add(
        "building", "box", foot + half * (0, 0, 1), half, tuple(rng.uniform(0.6, 0.9, 3)), turn
    )
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, 0, 1], [1, 0, 1]])
    faces = [[0, 1, 5], [0, 5, 4], [2, 3, 4], [2, 4, 5], [1, 2, 5], [3, 0, 4], [0, 2, 1], [0, 3, 2]]
    roof = scene.mesh(corners * (half + 0.3), np.array(faces), corners[:, :2] * 1.0)
    tiles = scene.material(textures.tiled(rng, (rng.uniform(0.3, 0.7), 0.27, 0.22)), outdoors=True)
    scene.add("building", roof, foot + half * (0, 0, 2), look=tiles, attitude=turn)
