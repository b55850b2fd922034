"""What the air does: fog, rain and snow in the picture, and wind on the vehicle."""

import math

import cv2
import numpy as np

from drone_stack.core.camera import Camera
from drone_stack.core.geometry import Array
from drone_stack.simulation.scenario import WeatherName

VISIBILITY_M = {"rain-fog": 120.0, "snow": 200.0}
CONTRAST_AT_VISIBILITY = 0.05  # the meteorological definition
AIRLIGHT = {"rain-fog": (165, 170, 175), "snow": (215, 218, 225)}
SENSOR_NOISE = 8.0  # grey levels
STREAKS, FLAKES = 150, 250


class Precipitation:
    def __init__(self, weather: WeatherName, camera: Camera, rng: np.random.Generator) -> None:
        self._weather, self._rng = weather, rng
        self._size = (camera.width, camera.height)
        pixels = np.indices(self._size[::-1])[::-1].reshape(2, -1).T
        lengths = np.linalg.norm(camera.rays(pixels), axis=1)
        self._range_per_depth = lengths.reshape(self._size[::-1]).astype(np.float32)
        # A window at a random place in this pool is fresh enough, and far quicker than drawing.
        self._noise = np.rint(rng.normal(0, SENSOR_NOISE, 6 * len(pixels))).astype(np.int16)

    def apply(self, image: Array, depth: Array) -> Array:
        if self._weather == "clear":
            return image
        extinction = math.log(CONTRAST_AT_VISIBILITY) / VISIBILITY_M[self._weather]
        clear = np.exp(depth * self._range_per_depth * np.float32(extinction))
        airlight = np.tile(np.array(AIRLIGHT[self._weather], np.uint8), (*depth.shape, 1))
        image = cv2.blendLinear(image, airlight, clear, 1 - clear)
        image = self._snow(image) if self._weather == "snow" else self._rain(image)
        start = self._rng.integers(image.size)
        noise = self._noise[start : start + image.size].reshape(image.shape)
        return cv2.add(image, noise, dtype=cv2.CV_8U)

    def _rain(self, image: Array) -> Array:
        tops = self._rng.uniform((0, -20), self._size, (STREAKS, 2))
        fall = self._rng.uniform(8, 22, (STREAKS, 1)) * (self._rng.normal(0, 0.25), 1)
        streaks = np.stack([tops, tops + fall], axis=1).astype(np.int32)
        wet = cv2.polylines(image.copy(), list(streaks), False, (225, 228, 235))
        return cv2.addWeighted(image, 0.5, wet, 0.5, 0)

    def _snow(self, image: Array) -> Array:
        centres = self._rng.integers(self._size, size=(FLAKES, 2)).tolist()
        radii = self._rng.choice((0, 1, 2, 3), FLAKES, p=(0.35, 0.45, 0.15, 0.05)).tolist()
        for centre, radius in zip(centres, radii, strict=True):
            cv2.circle(image, centre, radius, (250, 250, 252), cv2.FILLED)
        return image


class Wind:
    """Swings between calm and its peak, from a turning direction, with gusts on top."""

    GUST_SHARE = 0.1  # root mean square on each level axis, of the wind at that moment

    def __init__(self, peak: float, rng: np.random.Generator) -> None:
        self._peak = peak
        self._swing_s = rng.uniform(25, 40)
        self._direction = rng.uniform(0, math.tau)
        self._veer = rng.choice((-1, 1)) * math.tau / rng.uniform(50, 90)
        self._gust_rates = math.tau / rng.uniform(1.5, 8, (3, 8))
        self._gust_phases = rng.uniform(0, math.tau, (3, 8))

    def at(self, time: float) -> Array:
        speed = self._peak * (0.5 - 0.5 * math.cos(math.tau * time / self._swing_s))
        direction = self._direction + self._veer * time
        gusts = np.sin(self._gust_rates * time + self._gust_phases).sum(axis=1) / 2
        steady = np.array([math.cos(direction), math.sin(direction), 0.0])
        return np.asarray(speed * (steady + self.GUST_SHARE * gusts * (1, 1, 0.5)))
