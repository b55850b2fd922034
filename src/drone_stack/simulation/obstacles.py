"""Things that stand on the course in one flight, and were not there when it was taught."""

import numpy as np

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.simulation import textures
from drone_stack.simulation.course import Course
from drone_stack.simulation.props import GroundHeight, Trees
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene

KINDS = ("crates", "balloon", "fir", "mast")
LABEL = "new obstacle"


def blocked_gaps(scenario: Scenario, gates: int) -> list[int]:
    """Gap i lies between the gates i and i + 1, and holds one obstacle at most."""
    if scenario.obstacles > max(gates - 1, 0):
        raise DroneStackError(f"this course has room for {max(gates - 1, 0)} obstacles at most")
    gaps = scenario.flight_rng("blocked gaps").permutation(max(gates - 1, 0))
    return sorted(gaps[: scenario.obstacles].tolist())


def add_obstacles(scene: Scene, course: Course, ground: GroundHeight) -> None:
    """Each reaches into the line of flight. Sizes are in half openings of a gate: 1 m outdoors."""
    rng, along = scene.scenario.flight_rng("obstacles"), arc_lengths(course.points)
    for gap in blocked_gaps(scene.scenario, len(course.gates)):
        gates = course.gates[gap : gap + 2]
        ends = [along[np.linalg.norm(course.points - g.centre, axis=1).argmin()] for g in gates]
        index = int(np.searchsorted(along, np.interp(rng.uniform(0.4, 0.6), (0, 1), ends)))
        x, y, _ = course.points[index + 1] - course.points[index]
        unit, kind = gates[0].opening_m / 2, rng.choice(KINDS)
        radius = unit * (rng.uniform(0.2, 0.35) if kind == "mast" else rng.uniform(0.6, 1.2))
        aside = rotation(yaw=np.arctan2(y, x)) @ (0, radius * rng.uniform(-0.8, 0.8), 0)
        centre = course.points[index] + aside
        foot = np.append(centre[:2], ground(centre[None, :2])[0] - 0.2 * unit)
        _build(scene, rng, kind, foot, centre[2] - foot[2], radius)


def _build(
    scene: Scene, rng: np.random.Generator, kind: str, foot: Array, level: float, radius: float
) -> None:
    """`radius` is its half width at the height of flight, `level` above its foot."""
    first, second = (tuple(rng.uniform(0.1, 0.9, 3)) for _ in range(2))
    yaw, up = rng.uniform(0, np.pi), np.array([0, 0, 1.0])
    if kind == "crates":
        look = scene.material(textures.tiled(rng, first, tiles=4, size=64))
        scene.block(LABEL, foot, (2 * radius, 1.4 * radius, 1.5 * level), look, yaw, 2 * radius)
    elif kind == "fir":
        green = tuple(rng.uniform((0.08, 0.22, 0.06), (0.35, 0.5, 0.2)))
        look = scene.material(textures.mottled(rng, green, tuple(0.6 * np.array(green)), 64, 0.3))
        cone = Trees.cone(scene, 2 * level, 2 * radius)
        scene.add(LABEL, cone, foot, look=look, attitude=rotation(yaw=yaw))
    elif kind == "balloon":
        look = scene.material(textures.mottled(rng, first, second, 64))
        scene.add(LABEL, "sphere", foot + level * up, (radius,), look)
        scene.add(LABEL, "box", foot + level / 2 * up, (radius / 20, radius / 20, level / 2), first)
    else:
        scene.add(LABEL, "cylinder", foot + level * up, (radius, level), first)
