"""Things that stand in more than one world."""

from collections.abc import Callable

import numpy as np

from drone_stack.core.geometry import Array, rotation
from drone_stack.simulation import textures
from drone_stack.simulation.course import Gate
from drone_stack.simulation.scene import Scene

GroundHeight = Callable[[Array], Array]  # points (n, 2) to heights (n,)

GATE_COLOUR = (0.95, 0.4, 0.08)
CONE_SIDES = 6


def add_gates(scene: Scene, gates: tuple[Gate, ...], ground: GroundHeight) -> None:
    """Square frames on two legs, all alike. Gate i is labelled `gate i`."""
    if scene.scenario.gates == "none":
        return
    for index, gate in enumerate(gates):
        half, bar = gate.opening_m / 2, gate.opening_m / 30
        drop = gate.centre[2] - ground(gate.centre[None, :2])[0] + 0.5
        turn = rotation(yaw=gate.yaw)
        for side in (-1, 1):
            leg = ((0, side * (half + bar), (half - drop) / 2), (bar, bar, (half + drop) / 2))
            rail = ((0, 0, side * (half + bar)), (bar, half + 2 * bar, bar))
            for offset, size in (leg, rail):
                position, visible = gate.centre + turn @ offset, scene.scenario.gates == "visible"
                scene.add(
                    f"gate {index}", "box", position, size, GATE_COLOUR, turn, visible=visible
                )


class Trees:
    """Firs and broadleaves in a few shared shapes and shades, which keeps the model small."""

    MAX_RADIUS_M = 3.0

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._scene, self._rng = scene, rng
        greens = rng.uniform((0.08, 0.22, 0.06), (0.35, 0.5, 0.2), (6, 3))
        self._leaves = [
            scene.material(textures.mottled(rng, tuple(green), tuple(0.6 * green), 64, 0.3))
            for green in greens
        ]
        self._firs = [
            self.cone(scene, height, min(0.27 * height, self.MAX_RADIUS_M))
            for height in np.linspace(4, 12, 9)
        ]

    @staticmethod
    def cone(scene: Scene, height: float, radius: float) -> str:
        angles = np.linspace(0, 2 * np.pi, CONE_SIDES, endpoint=False)
        rim = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(CONE_SIDES)])
        vertices = np.vstack([rim * radius, [0, 0, height]])
        sides = [(i, (i + 1) % CONE_SIDES, CONE_SIDES) for i in range(CONE_SIDES)]
        base = [(0, i + 1, i) for i in range(1, CONE_SIDES - 1)]
        return scene.mesh(vertices, np.array(sides + base), np.vstack([rim[:, :2], [0, 0]]))

    def plant(self, foot: Array) -> None:
        rng, scene = self._rng, self._scene
        trunk, leaves = rng.uniform(1.0, 2.5), str(rng.choice(self._leaves))
        top, turn = foot + np.array([0, 0, trunk]), rotation(yaw=rng.uniform(0, 6.3))
        scene.add("tree", "box", foot, (0.18, 0.18, trunk + 0.5), (0.3, 0.21, 0.13), turn)
        if rng.random() < 0.7:
            scene.add("tree", str(rng.choice(self._firs)), top, look=leaves, attitude=turn)
        else:
            crown = rng.uniform(1.5, self.MAX_RADIUS_M, 3)
            scene.add("tree", "ellipsoid", top + np.array([0, 0, crown[2]]), crown, leaves, turn)
