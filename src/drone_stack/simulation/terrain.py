"""A valley round a course: solid as a height field, drawn as tiles that can be culled."""

import itertools

import cv2
import mujoco
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from drone_stack.core.geometry import Array
from drone_stack.simulation import textures
from drone_stack.simulation.scene import HIDDEN_GROUP, Scene

CELL_M = 6.0
SOLID_MARGIN_M = 70.0
BACKDROP_M = np.cumsum(CELL_M * 1.5 ** np.arange(1, 10))  # ever coarser cells, only to look at
TILE_CELLS = 12
TEXTURE_PERIOD_M = 96.0
VALLEY_HALF_WIDTH_M = 12.0


class Terrain:
    def __init__(
        self, rng: np.random.Generator, floor: Array, flats: list[tuple[Array, float]]
    ) -> None:
        """`floor` (n, 3) runs along the valley's bottom; each flat is a centre and a radius."""
        self._rng = rng
        low, high = floor.min(axis=0) - SOLID_MARGIN_M, floor.max(axis=0) + SOLID_MARGIN_M
        solid = [np.arange(low[axis], high[axis], CELL_M) for axis in (0, 1)]
        self._xs, self._ys = (
            np.concatenate([line[0] - BACKDROP_M[::-1], line, line[-1] + BACKDROP_M])
            for line in solid
        )
        grid = np.stack(np.meshgrid(self._xs, self._ys), axis=-1)
        distance, nearest = KDTree(floor[:, :2]).query(grid)
        heights = cv2.GaussianBlur(floor[nearest, 2], (0, 0), 1.0)
        outside = np.maximum(distance - VALLEY_HALF_WIDTH_M, 0)
        relief = textures.fractal_noise(rng, 1024, 1.9)
        ridges = relief[tuple((grid * 1.2).astype(int).T % 1024)].T
        slope = np.clip(0.3 + 0.15 * ridges, 0.03, None)
        heights += slope * 400 * np.tanh(outside**2 / (outside + 25) / 400)
        for centre, radius in flats:
            reach = np.linalg.norm(grid - centre[:2], axis=-1)
            heights += np.clip((radius + 30 - reach) / 30, 0, 1) * (centre[2] - heights)
        self._heights = heights

    def height(self, points: Array) -> Array:
        """Ground height under points (n, 2)."""
        columns = np.interp(points[:, 0], self._xs, np.arange(len(self._xs)))
        rows = np.interp(points[:, 1], self._ys, np.arange(len(self._ys)))
        return np.asarray(map_coordinates(self._heights, [rows, columns], order=1))

    def add_to(self, scene: Scene) -> None:
        meadow = textures.mottled(self._rng, (0.3, 0.45, 0.18), (0.5, 0.45, 0.3), 1024, 0.2)
        look = scene.material(meadow, outdoors=True, swappable=True)
        rows, columns = self._heights.shape
        for row, column in itertools.product(
            range(0, rows - 1, TILE_CELLS), range(0, columns - 1, TILE_CELLS)
        ):
            window = np.s_[row : row + TILE_CELLS + 1, column : column + TILE_CELLS + 1]
            scene.add("grass", self._tile(scene, *window), (0, 0, 0), look=look, solid=False)
        self._add_height_field(scene)

    def _tile(self, scene: Scene, rows: slice, columns: slice) -> str:
        heights = self._heights[rows, columns]
        vertices = np.dstack([*np.meshgrid(self._xs[columns], self._ys[rows]), heights])
        index = np.arange(heights.size).reshape(heights.shape)
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
        faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
        vertices = vertices.reshape(-1, 3)
        return scene.mesh(vertices, faces, vertices[:, :2] / TEXTURE_PERIOD_M)

    def _add_height_field(self, scene: Scene) -> None:
        solid = np.s_[len(BACKDROP_M) : -len(BACKDROP_M)]
        xs, ys, heights = self._xs[solid], self._ys[solid], self._heights[solid, solid]
        scene.spec.add_hfield(
            name="terrain",
            nrow=len(ys),
            ncol=len(xs),
            size=(np.ptp(xs) / 2, np.ptp(ys) / 2, np.ptp(heights), 5.0),
            userdata=heights.ravel().tolist(),
        )
        scene.spec.worldbody.add_geom(
            name="grass:0",
            type=mujoco.mjtGeom.mjGEOM_HFIELD,
            hfieldname="terrain",
            pos=(xs.mean(), ys.mean(), heights.min()),
            contype=0,
            group=HIDDEN_GROUP,
        )
