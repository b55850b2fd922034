"""Labelled views of simulated villages and the mountains round them from above, as a data set."""

import math
from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.geometry import Array, rotation
from drone_stack.core.progress import Progress, silent
from drone_stack.perception.landing.classes import NAMES, Ground
from drone_stack.simulation.scenario import Scenario, WeatherName
from drone_stack.simulation.scene import World
from drone_stack.simulation.simulator import MOUNTS, Simulator
from drone_stack.simulation.weather import Precipitation

FIRST_SEED = 10_000  # well clear of the worlds that are flown and scored
VIEWS_PER_WORLD = 12
HEIGHTS_M = (2.5, 26.0)
WEATHERS: tuple[WeatherName, ...] = ("clear", "rain-fog", "snow")
SHORTEST_COURSE_M = 15.0
MOUNTAINS_EVERY, MOUNTAIN_COURSE_M = 4, 120.0  # unless it sees rocks, it takes them for people


def village_scenario(seed: int, walkers: int, wind: float = 0.0) -> Scenario:
    """A village with hardly any course before it. The seed also picks the weather."""
    weather = WEATHERS[seed % len(WEATHERS)]
    return Scenario(
        seed=seed, weather=weather, wind=wind, walkers=walkers, length=SHORTEST_COURSE_M
    )


def village_centre(world: World) -> Array:
    """The point on the ground at which the course ends."""
    assert world.course is not None
    return np.append(world.course.points[-1, :2], world.pad[2])


def ground_of(label: str) -> Ground:
    """The class of one of the simulator's labels."""
    known = {"tree": Ground.VEGETATION} | dict(zip(NAMES, Ground, strict=True))
    return known.get(label, Ground.OBSTACLE)


def write_views(folder: Path, worlds: int, progress: Progress = silent) -> None:
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    classes = [f"{name},{index}" for index, name in enumerate(NAMES)]
    (folder / "classes.csv").write_text("\n".join(["name,index", *classes, ""]))
    groups = ["name,group"]
    for done, seed in enumerate(range(FIRST_SEED, FIRST_SEED + worlds), 1):
        for number, (image, mask) in enumerate(_views(seed)):
            name = f"{seed}_{number:02}"
            cv2.imwrite(str(folder / "images" / f"{name}.png"), image[..., ::-1])
            cv2.imwrite(str(folder / "masks" / f"{name}.png"), mask)
            groups.append(f"{name},{seed}")
        progress("rendering villages", done / worlds)
    (folder / "groups.csv").write_text("\n".join([*groups, ""]))


def _views(seed: int) -> list[tuple[Array, Array]]:
    scenario, mountains = village_scenario(seed, walkers=25), seed % MOUNTAINS_EVERY == 0
    if mountains:
        scenario = scenario.model_copy(update={"length": MOUNTAIN_COURSE_M})
    simulator, rng = Simulator(scenario), scenario.flight_rng("views")
    world, renderer = simulator.world, simulator.renderer
    camera = world.airframe.down_camera
    assert camera is not None and world.course is not None
    weather = Precipitation(scenario.weather, camera, rng)
    classes = np.array([*map(ground_of, world.labels), Ground.OBSTACLE], np.uint8)  # -1 is sky
    views = []
    for number in range(VIEWS_PER_WORLD):
        simulator.advance(0.5 * (number + 1), cameras=())
        height = HEIGHTS_M[0] + np.ptp(HEIGHTS_M) * rng.random() ** 1.3
        position = village_centre(world) + np.append(rng.normal(0, 10, 2), height)
        if mountains:
            along = world.course.points[: 3 * len(world.course.points) // 4]
            position = rng.choice(along) + np.append(rng.normal(0, 3, 2), 0.7 * height)
        roll, pitch = rng.normal(0, 0.15, 2)
        attitude = rotation(roll, pitch, rng.uniform(0, math.tau)) @ MOUNTS["down"]
        image = weather.apply(*renderer.colour_and_depth(camera, position, attitude))
        views.append((image, classes[renderer.geom_ids(camera, position, attitude)]))
    simulator.close()
    return views
