"""Simulated pairs of a keyframe and a later frame, with what is new in the later one marked."""

import math
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from drone_stack.core.camera import LEVEL_FROM_OPTICAL, resize
from drone_stack.core.files import written_whole
from drone_stack.core.geometry import Array, arc_lengths, rotation
from drone_stack.learning.locator.keyframes import JPEG_QUALITY
from drone_stack.perception.denoiser import denoise
from drone_stack.perception.locator.views import KEYFRAME_PIXELS, ideal_camera
from drone_stack.perception.obstacles.change import SMALL, pair_of
from drone_stack.perception.obstacles.views import Strip, View
from drone_stack.simulation import obstacles
from drone_stack.simulation.scenario import Scenario, WeatherName
from drone_stack.simulation.simulator import Simulator
from drone_stack.simulation.weather import Precipitation

UNKNOWN = 255  # a label that is not trained on
PAIRS_PER_FLIGHT = 100
INDOOR_EVERY = 6
RANGE = 14.0  # this and the lengths below are in half openings of a gate
MARKED, UNMARKED = 1.05, 1.5  # in ranges: nearer things are marked, and further ones must not be
APPROACH_SHARE = 0.6
JPEG = (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


def render_world(seed: int, file: Path) -> None:
    """Three later flights through one world, each with its own weather and obstacles."""
    indoors = seed % INDOOR_EVERY == 0
    taught = Scenario(world="hall" if indoors else "mountains", seed=seed, length=150)
    teacher, samples = Simulator(taught), []
    for flight, weather in enumerate(get_args(WeatherName)):
        sky, count = ("clear", 2) if indoors else (weather, 5)
        later = taught.model_copy(update={"weather": sky, "flight": flight, "obstacles": count})
        flown = _Flight(teacher, Simulator(later))
        samples += [flown.sample() for _ in range(PAIRS_PER_FLIGHT)]
        flown.simulator.close()
    teacher.close()
    pairs, labels = zip(*samples, strict=True)
    with written_whole(file) as scratch:
        np.savez(scratch, pairs=pairs, labels=labels, indoors=[indoors] * len(pairs))


class _Flight:
    def __init__(self, teacher: Simulator, simulator: Simulator) -> None:
        world, scenario = simulator.world, simulator.scenario
        assert world.course is not None
        self._teacher, self.simulator, self._rng = teacher, simulator, scenario.flight_rng("pairs")
        self._camera, self._points = world.airframe.front_camera, world.course.points
        self._along, self._unit = arc_lengths(self._points), world.course.gates[0].opening_m / 2
        self._range_m = RANGE * self._unit * (1 if scenario.world == "mountains" else 0.5)
        self._weather = Precipitation(scenario.weather, self._camera, self._rng)
        self._new = np.array([*(label == obstacles.LABEL for label in world.labels), False])
        self._places = simulator.drone.data.geom_xpos[self._new[:-1], :2]

    def sample(self) -> tuple[Array, Array]:
        rng, unit, range_m = self._rng, self._unit, self._range_m
        along, aside = (
            rng.uniform(0, self._along[-1]),
            rng.normal(0, 0.3 if rng.random() < 0.8 else 2),
        )
        if rng.random() < APPROACH_SHARE:
            nearest = np.linalg.norm(
                self._points[:, :2] - rng.choice(self._places), axis=1
            ).argmin()
            along = max(self._along[nearest] - range_m * rng.uniform(0, 1.15), 0)
        if np.linalg.norm(self._places - self._pose(along, 0, 0)[0][:2], axis=1).min() < 4 * unit:
            aside = rng.uniform(-3.5, 3.5)
        position, attitude = self._pose(along, aside, rng.choice((0.05, 0.25)) * unit)
        picture = self._weather.apply(
            *self.simulator.renderer.colour_and_depth(self._camera, position, attitude)
        )
        live = View.of(denoise(picture), self._camera, position, attitude)
        strip = Strip.towards(live, self._pose(along + range_m / 2, aside, 0)[0])
        return pair_of(strip, self._keyframe(along), range_m), self._label(strip)

    def _pose(self, along: float, aside: float, tilt_rad: float) -> tuple[Array, Array]:
        rng = self._rng
        index = min(int(np.searchsorted(self._along, along)), len(self._points) - 2)
        step = self._points[index + 1] - self._points[index]
        yaw, beyond = math.atan2(step[1], step[0]), max(along - self._along[-1], 0)
        offset = beyond, aside * self._unit, rng.normal(0, 0.15 * self._unit)
        roll, pitch = rng.normal(0, tilt_rad, 2)
        attitude = rotation(roll, pitch, yaw + rng.normal(0, 0.05))
        return self._points[index] + rotation(yaw=yaw) @ offset, attitude @ LEVEL_FROM_OPTICAL

    def _keyframe(self, along: float) -> View:
        """As a route keeps it, and placed as wrongly as a fix may place it."""
        rng, range_m = self._rng, self._range_m
        near = max(along + range_m * rng.uniform(-0.07, 0.07), 0)
        position, attitude = self._pose(near, rng.normal(0, 0.15), 0.04)
        image, _ = self._teacher.renderer.colour_and_depth(self._camera, position, attitude)
        camera = ideal_camera(self._camera, KEYFRAME_PIXELS)
        jpeg = cv2.imencode(".jpg", resize(image, camera.width, camera.height), JPEG)[1]
        position = position + rng.normal(0, 0.007 * range_m, 3)
        attitude = rotation(*rng.normal(0, 0.008, 3)) @ attitude
        return View.of(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), camera, position, attitude)

    def _label(self, strip: Strip) -> Array:
        renderer, pose = self.simulator.renderer, (SMALL, strip.view.position, strip.map_from_strip)
        new = self._new[renderer.geom_ids(*pose)]
        label = np.zeros(new.shape, np.uint8)
        if new.any():
            depth = renderer.colour_and_depth(*pose)[1] / self._range_m
            label[new & (depth < UNMARKED)] = UNKNOWN
            label[new & (depth < MARKED)] = 1
        return label
