"""Builds a world out of labelled shapes. The world frame has z up, in metres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import mujoco
import numpy as np

from drone_stack.core.geometry import Array, rotation, wxyz_from_rotation
from drone_stack.simulation import textures
from drone_stack.simulation.airframe import HALF_HEIGHT_M, Airframe
from drone_stack.simulation.course import Course
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.textures import Colour

Shape = Literal["box", "cylinder", "ellipsoid", "capsule", "sphere"]
Vector = Sequence[float] | Array

PHYSICS_STEP_S = 0.01
HIDDEN_GROUP = 3  # of MuJoCo's geometry groups: solid, but never drawn
SNOW_COVER = 0.75  # how far a surface under snow goes towards white


@dataclass(frozen=True)
class Mover:
    """Shapes that move together, such as a person. `place(t)` gives their position and yaw."""

    body: str
    place: Callable[[float], tuple[Array, float]]


@dataclass(frozen=True)
class World:
    model: mujoco.MjModel
    labels: tuple[str, ...]  # of each geom, by id
    airframe: Airframe
    pad: Array  # the point on the ground where flights begin
    pad_yaw: float
    course: Course | None = None
    movers: tuple[Mover, ...] = field(default=())


class Scene:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.spec = mujoco.MjSpec()
        self.spec.option.timestep = PHYSICS_STEP_S
        self.spec.stat.extent = 1.0
        quality = self.spec.visual.quality
        quality.numslices, quality.numstacks, quality.numquads = 7, 4, 1
        quality.shadowsize = quality.offsamples = 0
        self._photographs = textures.photographs(scenario.textures)
        self._photograph_rng = scenario.world_rng("photographs")
        self._movers: list[Mover] = []
        self._count = 0

    def _name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}:{self._count}"

    def light(self, direction: Vector, strength: float, ambient: float) -> None:
        """The sun, or a room's lighting: parallel rays along `direction`."""
        headlight = self.spec.visual.headlight
        headlight.ambient, headlight.diffuse, headlight.specular = [ambient] * 3, [0] * 3, [0] * 3
        self.spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            dir=direction,
            diffuse=[strength] * 3,
            specular=[0] * 3,
            castshadow=False,
        )

    def material(
        self,
        image: Array,
        period_m: float | None = None,
        outdoors: bool = False,
        swappable: bool = False,
    ) -> str:
        """A surface. Give `period_m` for the top of a box; meshes place it by their `uv`.

        `outdoors` surfaces whiten in snow. `swappable` ones may become one of `--textures`.
        """
        if swappable and self._photographs:
            image = self._photographs[self._photograph_rng.integers(len(self._photographs))]
        if outdoors and self.scenario.weather == "snow":
            image = (image * (1 - SNOW_COVER) + 245 * SNOW_COVER).astype(np.uint8)
        name = self._name("material")
        height, width = image.shape[:2]
        kind = mujoco.mjtTexture.mjTEXTURE_2D
        texture = self.spec.add_texture(
            name=name, type=kind, width=width, height=height, nchannel=3
        )
        texture.data = np.ascontiguousarray(image).tobytes()
        material = self.spec.add_material(name=name, specular=0)
        if period_m is not None:
            material.texuniform, material.texrepeat = True, [2 / period_m] * 2
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return name

    def mesh(self, vertices: Array, faces: Array, uv: Array | None = None) -> str:
        """A triangle mesh, for `add`. It collides as its convex hull."""
        name = self._name("mesh")
        mesh = self.spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
        mesh.uservert, mesh.userface = vertices.ravel().tolist(), faces.ravel().tolist()
        if uv is not None:
            mesh.usertexcoord, mesh.userfacetexcoord = uv.ravel().tolist(), faces.ravel().tolist()
        return name

    def mover(self, place: Callable[[float], tuple[Array, float]]) -> str:
        """A moving body, for `add`, whose shapes are then placed relative to it."""
        name = self._name("mover")
        self.spec.worldbody.add_body(name=name, mocap=True, pos=place(0.0)[0])
        self._movers.append(Mover(name, place))
        return name

    def add(
        self,
        label: str,
        shape: Shape | str,
        position: Vector,
        size: Vector = (0, 0, 0),
        look: Colour | str = (1, 1, 1),
        attitude: Array | None = None,
        solid: bool = True,
        visible: bool = True,
        body: str = "world",
    ) -> None:
        """A primitive with MuJoCo's half sizes, or a mesh, in a colour or a material."""
        options: dict[str, Any] = (
            {"material": look} if isinstance(look, str) else {"rgba": (*look, 1)}
        )
        if shape.startswith("mesh:"):
            options |= {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": shape}
        else:
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}")
            options |= {"type": kind, "size": (*size, 0, 0)[:3]}
        if attitude is not None:
            options["quat"] = wxyz_from_rotation(attitude)
        self.spec.body(body).add_geom(
            name=self._name(label),
            pos=position,
            contype=0,
            conaffinity=int(solid),
            group=0 if visible else HIDDEN_GROUP,
            **options,
        )

    def panel(self, label: str, corner: Vector, across: Vector, up: Vector, look: str,
              repeats: tuple[float, float] = (1, 1)) -> None:  # fmt: skip
        """A drawn rectangle that faces `across` x `up`; a box's sides would smear its texture."""
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        faces = np.array([[0, 1, 2], [0, 2, 3]])
        mesh = self.mesh(square @ np.array([across, up]), faces, square * repeats)
        self.add(label, mesh, corner, look=look, solid=False)

    def block(self, label: str, base: Vector, size: Vector, look: str, yaw: float = 0.0,
              period_m: float = 2.0) -> None:  # fmt: skip
        """A solid box of full `size` standing on `base`, textured evenly on its sides and top."""
        extent, turn = np.array(size, float), rotation(yaw=yaw)
        x, y, z = np.diag(extent)
        low = -(x + y) / 2
        sides = [
            (low, x, z),
            (low + x, y, z),
            (low + x + y, -x, z),
            (low + y, -y, z),
            (low + z, x, y),
        ]
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        vertices = np.vstack([corner + square @ np.array([a, b]) for corner, a, b in sides])
        uv = np.vstack([square * np.linalg.norm([a, b], axis=1) / period_m for _, a, b in sides])
        faces = np.vstack([np.array([[0, 1, 2], [0, 2, 3]]) + 4 * side for side in range(5)])
        self.add(label, self.mesh(vertices, faces, uv), base, look=look, attitude=turn)

    def finish(
        self, airframe: Airframe, pad: Array, pad_yaw: float, course: Course | None = None
    ) -> World:
        drone = self.spec.worldbody.add_body(name="drone")
        drone.add_freejoint()
        drone.add_geom(
            name="drone:0",
            type=mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=(airframe.radius_m, HALF_HEIGHT_M, 0),
            mass=airframe.mass_kg,
            contype=1,
            conaffinity=0,
            group=HIDDEN_GROUP,
        )
        model = self.spec.compile()
        labels = tuple(model.geom(index).name.split(":")[0] for index in range(model.ngeom))
        return World(model, labels, airframe, pad, pad_yaw, course, tuple(self._movers))
