"""A photograph laid as level ground, mirrored outwards so that it has no edge."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.simulation.airframe import QUADCOPTER
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene, World

REACH_M = 150.0


class PhotoGround:
    """Its top left corner is the origin; its columns run along x, its rows along -y."""

    def __init__(self, image: Array, width_m: float) -> None:
        self._image = image
        self.pixel_m = width_m / image.shape[1]
        self.size_m = self.pixel_m * np.array(image.shape[1::-1])

    def build(self, scenario: Scenario) -> World:
        scene = Scene(scenario)
        scene.light((0, 0, -1), strength=0.0, ambient=1.0)
        rows, columns = self._image.shape[:2]
        look = scene.material(
            cv2.copyMakeBorder(self._image, 0, rows, 0, columns, cv2.BORDER_REFLECT)
        )
        corners = REACH_M * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        uv = corners[:, :2] * (1, -1) / (2 * self.size_m)
        sheet = scene.mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]), uv)
        scene.add("photograph", sheet, (0, 0, 0), look=look, solid=False)
        scene.add("photograph", "box", (0, 0, -1), (REACH_M, REACH_M, 1), visible=False)
        return scene.finish(QUADCOPTER, np.append(self.size_m * (0.5, -0.5), 0), 0.0)

    def pixels(self, points: Array) -> tuple[Array, Array]:
        """Rows and columns of the photograph beneath points (n, 2)."""
        size = np.array(self._image.shape[1::-1])
        at = np.floor(points * (1, -1) / self.pixel_m).astype(int) % (2 * size)
        columns, rows = np.minimum(at, 2 * size - 1 - at).T
        return rows, columns
