"""The flat village at the end of the mountain course."""

import numpy as np

from drone_stack.core.geometry import Array, rotation
from drone_stack.simulation import textures
from drone_stack.simulation.props import Trees
from drone_stack.simulation.scene import Scene, Shape, Vector
from drone_stack.simulation.textures import Colour
from drone_stack.simulation.walkers import add_walker

RADIUS_M = 40.0
CLEAR_LANE_M = 4.0
ROAD_M = (32.0, 3.0)  # half length and half width
SQUARE_M = 8.0  # half its side
LOTS_M = (-24, -13, 13, 24)
PAVING_TOP_M = 0.04


def add_village(scene: Scene, trees: Trees, centre: Array, course: Array) -> None:
    """Roads, a square, ponds, houses, cars and walkers. Nothing tall stands near `course`."""
    village = _Village(scene, centre)
    rng = village.rng
    village.streets()
    lots = [np.array([x, y, 0.0]) for x in LOTS_M for y in LOTS_M]
    for order, lot in enumerate(rng.permutation(lots)):
        room = np.linalg.norm(course[:, :2] - village.world(lot)[:2], axis=1).min()
        if order < 2:
            village.pond(lot)
        elif order < 4:
            village.field(lot)
        elif room > CLEAR_LANE_M + 6:
            village.house(lot) if rng.random() < 0.7 else trees.plant(village.world(lot))
    for arm in (0, 0, 1, 2, 2, 3):
        yaw = arm * np.pi / 2
        village.car(rotation(yaw=yaw) @ (rng.uniform(10, 30), rng.choice((-1.8, 1.8)), 0), yaw)
    village.car(np.append(rng.uniform(-6, 6, 2), 0), rng.uniform(0, np.pi))
    for at in rng.uniform(-SQUARE_M, SQUARE_M, (4, 2)):
        village.furniture(np.append(at, 0))
    walks = scene.scenario.flight_rng("walkers")
    for _ in range(scene.scenario.walkers):
        add_walker(scene, village.stroll(walks), walks)


class _Village:
    """Builds in the village's own frame, which is centred on the square with roads on its axes."""

    def __init__(self, scene: Scene, centre: Array) -> None:
        self.scene, self.rng = scene, scene.scenario.world_rng("village")
        self._turn = rotation(yaw=self.rng.uniform(0, np.pi))
        self._square = centre + self._turn @ np.append(self.rng.uniform(-6, 6, 2), 0)

    def world(self, points: Array) -> Array:
        return np.asarray(self._square + points @ self._turn.T)

    def _add(
        self,
        label: str,
        at: Vector,
        half: Vector,
        look: Colour | str,
        yaw: float = 0.0,
        shape: Shape | str = "box",
    ) -> None:
        attitude = self._turn @ rotation(yaw=yaw)
        self.scene.add(label, shape, self.world(np.array(at)), half, look, attitude)

    def _tint(self, darkest: float, lightest: float, warmth: float = 0.0) -> Colour:
        grey, warm = self.rng.uniform(darkest, lightest), self.rng.uniform(-0.02, warmth)
        return (grey + warm, grey, grey - warm)

    def _colour(self, darkest: float = 0.08, lightest: float = 0.92) -> Colour:
        red, green, blue = self.rng.uniform(darkest, lightest, 3)
        return (red, green, blue)

    def streets(self) -> None:
        rng, material = self.rng, self.scene.material
        asphalt = textures.mottled(rng, self._tint(0.25, 0.35), self._tint(0.33, 0.48), grain=0.06)
        road = material(asphalt, 6.0, outdoors=True)
        self._add("paved", (0, 0, 0), (*ROAD_M, 0.02), road)
        self._add("paved", (0, 0, 0), (*ROAD_M[::-1], 0.03), road)
        slabs = material(textures.tiled(rng, self._tint(0.45, 0.65, 0.07)), 4.0, outdoors=True)
        self._add("paved", (0, 0, 0), (SQUARE_M, SQUARE_M, PAVING_TOP_M), slabs)
        for along in np.arange(SQUARE_M + 3, ROAD_M[0], 6):
            for side in (-1, 1):
                self._add("paved", (side * along, 0, 0), (1.2, 0.07, 0.03), (0.9, 0.9, 0.88))

    def pond(self, lot: Array) -> None:
        deep = (
            self.rng.uniform(0.05, 0.2),
            self.rng.uniform(0.2, 0.35),
            self.rng.uniform(0.25, 0.5),
        )
        water = textures.mottled(self.rng, deep, (0.15, 0.3, 0.3), grain=0.03)
        self._add("water", lot, (4.5, 4, 0.02), self.scene.material(water))

    def field(self, lot: Array) -> None:
        earth = textures.mottled(self.rng, (0.42, 0.32, 0.22), self._tint(0.35, 0.5, 0.1))
        self._add("soil", lot, (4.5, 4, 0.02), self.scene.material(earth, 5.0, outdoors=True))

    def house(self, lot: Array) -> None:
        rng, scene = self.rng, self.scene
        half = rng.uniform((3, 2.5, 1.4), (4.5, 3.5, 2.6))
        self._add("building", lot + half * (0, 0, 1), half, self._colour(0.6, 0.9))
        eaves = lot + half * (0, 0, 2)
        if rng.random() < 0.25:  # flat and grey, as like paving as a real one
            felt = textures.mottled(rng, self._tint(0.3, 0.5), self._tint(0.3, 0.5), grain=0.05)
            look = scene.material(felt, 6.0, outdoors=True)
            self._add("building", eaves, (half[0] - 0.2, half[1] - 0.2, 0.03), look)
            return
        corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, 0, 1], [1, 0, 1]])
        faces = [[0, 1, 5], [0, 5, 4], [2, 3, 4], [2, 4, 5], [1, 2, 5], [3, 0, 4], [0, 2, 1]]
        roof = scene.mesh(
            corners * (half + 0.3), np.array([*faces, [0, 3, 2]]), corners[:, :2] * 1.0
        )
        tiles = textures.tiled(rng, (rng.uniform(0.25, 0.7), 0.27, 0.22))
        self._add("building", eaves, (0, 0, 0), scene.material(tiles, outdoors=True), shape=roof)

    def car(self, at: Array, yaw: float) -> None:
        paint = self._colour() if self.rng.random() < 0.6 else self._tint(0.1, 0.9)
        for back, height, half, look in (
            (0.0, 0.55, (2.1, 0.85, 0.4), paint),
            (0.2, 1.15, (1.25, 0.78, 0.22), (0.08, 0.1, 0.13)),
            (0.3, 1.4, (0.75, 0.72, 0.04), paint),
        ):
            self._add("vehicle", at + rotation(yaw=yaw) @ (-back, 0, height), half, look, yaw)

    def furniture(self, at: Array) -> None:
        """A bench, a planter or a crate."""
        half = self.rng.uniform((0.35, 0.25, 0.25), (0.9, 0.4, 0.5))
        self._add("obstacle", at + half * (0, 0, 1), half, self._colour(), self.rng.uniform(0, 3))

    def stroll(self, rng: np.random.Generator) -> Array:
        """Waypoints (n, 3): across the square, and up and down the roads."""
        points = []
        for _ in range(60):
            points.append(np.append(rng.uniform(-SQUARE_M, SQUARE_M, 2), 0))
            if rng.random() < 0.75:
                arm = rotation(yaw=rng.integers(4) * np.pi / 2)
                for along in (SQUARE_M, rng.uniform(15, ROAD_M[0]), SQUARE_M):
                    points.append(arm @ (along, rng.uniform(-ROAD_M[1], ROAD_M[1]), 0))
        return self.world(np.array(points) + np.array([0, 0, PAVING_TOP_M]))
