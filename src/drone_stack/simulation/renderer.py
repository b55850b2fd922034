"""Headless rendering through EGL, from any pose."""

import math
import os
from typing import Any

import cv2
import mujoco
import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.simulation.scene import HIDDEN_GROUP, World

NEAR_M, FAR_M = 0.08, 2000.0
MAX_SIZE = (1024, 768)  # of an image, pixels
SMALLEST_DRAWN_RAD = 0.012  # radius of the smallest shape that is worth drawing
CULLED_GROUP = 4
SKY = np.array([158, 194, 235], np.uint8)


def _open_egl() -> Any:
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    try:
        from mujoco import egl

        return egl.GLContext(*MAX_SIZE)
    except (ImportError, AttributeError, RuntimeError, OSError) as error:
        raise DroneStackError(
            "the simulator cannot start EGL, the system library that it draws with: "
            "run sudo apt-get install libegl1 libgl1 libgl1-mesa-dri"
        ) from error


class Renderer:
    def __init__(self, world: World, data: mujoco.MjData) -> None:
        self._gl = _open_egl()
        self._gl.make_current()
        self._model, self._data = world.model, data
        visual = self._model.vis
        visual.global_.offwidth, visual.global_.offheight = MAX_SIZE
        visual.map.znear, visual.map.zfar = NEAR_M, FAR_M
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(self._model, self._model.ngeom + 10)
        self._scene.flags[:] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
        self._options, self._eye = mujoco.MjvOption(), mujoco.MjvCamera()
        self._drawn = self._model.geom_group != HIDDEN_GROUP

    def colour_and_depth(
        self, camera: Camera, position: Array, world_from_optical: Array
    ) -> tuple[Array, Array]:
        """RGB uint8, and float32 depth along the optical axis in metres (FAR_M for the sky)."""
        image, inverse = self._draw(camera, position, world_from_optical)
        sky = inverse == 0
        image[sky] = SKY
        return image, NEAR_M * FAR_M / (NEAR_M + inverse * np.float32(FAR_M - NEAR_M))

    def geom_ids(self, camera: Camera, position: Array, world_from_optical: Array) -> Array:
        """Each pixel's index into `World.labels`; -1 for the sky."""
        flags = [mujoco.mjtRndFlag.mjRND_SEGMENT, mujoco.mjtRndFlag.mjRND_IDCOLOR]
        for flag in flags:
            self._scene.flags[flag] = 1
        image, _ = self._draw(camera, position, world_from_optical)
        for flag in flags:
            self._scene.flags[flag] = 0
        drawn = [geom.objid for geom in self._scene.geoms[: self._scene.ngeom]]
        return np.asarray(np.array([-1, *drawn])[image.astype(np.int32) @ (1, 256, 65536)])

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _draw(
        self, camera: Camera, position: Array, world_from_optical: Array
    ) -> tuple[Array, Array]:
        self._gl.make_current()
        groups = self._model.geom_group
        culled = self._drawn & ~self._in_view(camera, position, world_from_optical)
        groups[culled] = CULLED_GROUP
        shapes = mujoco.mjtCatBit.mjCAT_STATIC.value | mujoco.mjtCatBit.mjCAT_DYNAMIC.value
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._eye, shapes, self._scene
        )
        groups[culled] = 0
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = (
                position,
                world_from_optical[:, 2],
                -world_from_optical[:, 1],
            )
            eye.frustum_near, eye.frustum_far = NEAR_M, FAR_M
            eye.frustum_top = NEAR_M * math.tan(camera.vertical_fov_rad / 2)
            eye.frustum_bottom, eye.frustum_center = -eye.frustum_top, 0.0
        viewport = mujoco.MjrRect(0, 0, camera.width, camera.height)
        image = np.empty((camera.height, camera.width, 3), np.uint8)
        inverse_depth = np.empty((camera.height, camera.width), np.float32)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(image, inverse_depth, viewport, self._context)
        return cv2.flip(image, 0), cv2.flip(inverse_depth, 0)

    def _in_view(self, camera: Camera, position: Array, world_from_optical: Array) -> Array:
        """Which geoms' bounding spheres reach into the view; the rasteriser pays for each."""
        x, y, z = ((self._data.geom_xpos - position) @ world_from_optical).T
        radius = self._model.geom_rbound
        inside = radius > SMALLEST_DRAWN_RAD * z
        for offset, fov in ((x, camera.horizontal_fov_rad), (y, camera.vertical_fov_rad)):
            inside &= np.abs(offset) * math.cos(fov / 2) - z * math.sin(fov / 2) < radius
        return np.asarray(inside)
