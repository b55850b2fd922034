"""`corridors`: six corners with a U-turn, dead ends and obstacles, in varied light."""

import math
from dataclasses import replace

import numpy as np

from drone_stack.core.geometry import Array
from drone_stack.simulation.airframe import QUADCOPTER
from drone_stack.simulation.corridors_layout import Layout, Leg, Obstacle, corridor_layout
from drone_stack.simulation.corridors_surfaces import framed, surface
from drone_stack.simulation.scenario import Scenario
from drone_stack.simulation.scene import Scene, World

AIRFRAME = replace(QUADCOPTER, takeoff_height_m=1.15)
WALL_M = 0.2
UP = np.array([0.0, 0.0, 1.0])

Span = tuple[float, float]  # from and to, in metres


def build(scenario: Scenario) -> World:
    layout, rng = corridor_layout(scenario.seed), scenario.world_rng("corridors")
    scene = Scene(scenario)
    slant = (*rng.uniform(-1, 1, 2), -rng.uniform(0.3, 1))
    scene.light(slant, strength=rng.uniform(0.2, 0.6), ambient=rng.uniform(0.35, 0.8))
    ceiling_m = rng.uniform(2.4, 3.4)
    _floor_and_ceiling(scene, rng, layout, ceiling_m)
    _walls(scene, rng, layout, ceiling_m)
    for obstacle in layout.obstacles:
        _obstacle(scene, rng, obstacle, ceiling_m)
    return scene.finish(AIRFRAME, np.zeros(3), 0.0)


def _at(point: Array, height: float = 0.0) -> Array:
    return np.append(point, height)


def _floor_and_ceiling(
    scene: Scene, rng: np.random.Generator, layout: Layout, ceiling_m: float
) -> None:
    extent = layout.size_m
    centre, size = layout.origin + extent / 2, _at(extent / 2, 0.5)
    floor = scene.material(surface(rng), rng.uniform(0.8, 4), swappable=True)
    scene.add("floor", "box", _at(centre, -0.5), size, floor)
    scene.add("ceiling", "box", _at(centre, ceiling_m + 0.5), size, visible=False)
    tiles = scene.material(surface(rng, 0.5), swappable=True)
    corner, repeats = _at(layout.origin, ceiling_m), extent[::-1] / rng.uniform(1.5, 4)
    scene.panel("ceiling", corner, (0, extent[1], 0), (extent[0], 0, 0), tiles, tuple(repeats))
    lamp, spacing = (*rng.uniform(0.1, 0.5, 2), 0.02), rng.uniform(2, 5)
    for leg in layout.legs if rng.random() < 0.7 else ():
        for along in np.arange(rng.uniform(0, spacing), leg.length, spacing):
            scene.add("ceiling", "box", _at(leg.point(along), ceiling_m), lamp, (3, 3, 3))


def _walls(scene: Scene, rng: np.random.Generator, layout: Layout, ceiling_m: float) -> None:
    paints = [scene.material(surface(rng, 0.35), swappable=True) for _ in range(3)]
    periods = rng.uniform(0.8, 4, 3)
    doors = [scene.material(framed(rng, int(rng.integers(3)))) for _ in range(2)]
    pictures = [scene.material(framed(rng, int(rng.integers(12)))) for _ in range(4)]
    skirting, skirting_m = scene.material(surface(rng, 0.8)), rng.choice([0, 0, 0.1, 0.15, 0.9])
    spacing_m = rng.uniform(1.0, 8.0)

    def cover(
        wall: Leg, span: Span, heights: Span, look: str, proud_m: float, period_m: float = 0.0
    ) -> None:
        """With no period, the picture is stretched to fit."""
        corner = _at(wall.point(span[1], proud_m), heights[0])
        across = _at(wall.point(span[0]) - wall.point(span[1]))
        size = np.array([span[1] - span[0], heights[1] - heights[0]])
        repeats = tuple(size / period_m) if period_m else (1, 1)
        scene.panel("wall", corner, across, size[1] * UP, look, repeats)

    for wall in layout.walls():
        solid = np.sort([wall.point(0), wall.point(wall.length, -WALL_M)], axis=0)
        size = _at((solid[1] - solid[0]) / 2, ceiling_m / 2)
        scene.add("wall", "box", _at(solid.mean(axis=0), ceiling_m / 2), size, visible=False)
        paint = rng.choice(3, p=(0.7, 0.2, 0.1))
        cover(wall, (0, wall.length), (0, ceiling_m), paints[paint], 0.0, periods[paint])
        if skirting_m:
            cover(wall, (0, wall.length), (0, skirting_m), skirting, 0.004, 2.0)
        along = rng.uniform(0.1, spacing_m)
        while along + (width := rng.uniform(0.6, 1.5)) < wall.length:
            low = rng.uniform(0.7, 1.4)
            door = rng.random() < 0.45
            heights = (0, 2.05) if door else (low, low + rng.uniform(0.4, 1.0))
            look = str(rng.choice(doors if door else pictures))
            cover(wall, (along, along + width), heights, look, 0.008)
            along += width + rng.uniform(0.2, spacing_m)


def _obstacle(scene: Scene, rng: np.random.Generator, obstacle: Obstacle, ceiling_m: float) -> None:
    """Each is taller than the drone flies."""
    kind, centre, half = obstacle
    if kind == "person":
        _person(scene, rng, centre)
        return
    if kind == "barrier":
        _barrier(scene, rng, centre, half)
        return
    height = ceiling_m if kind == "pillar" else rng.uniform(1.4, 2.2)
    if kind == "pillar" and rng.random() < 0.5:
        look = scene.material(surface(rng, 0.5), swappable=True)
        scene.add(kind, "cylinder", _at(centre, height / 2), (half[0], height / 2), look)
        return
    image = framed(rng, 20) if kind == "shelf" else surface(rng)
    look, period_m = scene.material(image, swappable=kind != "shelf"), rng.uniform(0.6, 2.5)
    scene.block(kind, _at(centre), _at(2 * half, height), look, period_m=period_m)


def _barrier(scene: Scene, rng: np.random.Generator, centre: Array, half: Array) -> None:
    """Boards on two posts, with the way beyond in plain view. One is at flying height."""
    look, colour = scene.material(framed(rng, 8), swappable=True), tuple(rng.random(3))
    for end in (-1, 1):
        foot = centre + end * (half - half.min())
        scene.add("barrier", "box", _at(foot, 0.7), (0.03, 0.03, 0.7), colour)
    for middle in (1.1, *rng.uniform(0.2, 0.8, rng.integers(3))):
        board_m = rng.uniform(0.2, 0.5) if middle > 1 else rng.uniform(0.08, 0.3)
        scene.block("barrier", _at(centre, middle - board_m / 2), _at(2 * half, board_m), look)


def _person(scene: Scene, rng: np.random.Generator, centre: Array) -> None:
    scale, yaw = rng.uniform(0.92, 1.1), rng.uniform(0, math.tau)
    side = np.array([math.cos(yaw), math.sin(yaw)])
    shirt, trousers = (tuple(rng.uniform(0.05, 0.9) * rng.uniform(0.5, 1, 3)) for _ in range(2))
    skin = tuple(rng.uniform(0.4, 1) * np.array([0.9, 0.7, 0.6]))
    parts = [(0.0, 1.6, 0.1, 0.03, skin), (0.0, 1.15, 0.16, 0.17, shirt)]
    for sign in (-1, 1):
        parts += [(sign * 0.09, 0.48, 0.08, 0.4, trousers), (sign * 0.2, 1.1, 0.045, 0.3, shirt)]
    for offset, height, radius, half_length, colour in parts:
        position = _at(centre + offset * side, scale * height)
        scene.add("person", "capsule", position, (radius, scale * half_length), colour)
