"""The simulator's weathers and its swinging wind, in AirSim."""

import numpy as np

from drone_stack.simulation.scenario import WeatherName
from drone_stack.simulation.weather import Wind
from drone_stack.vehicles.airsim.api import Api

PARAMETERS = ("rain", "road wetness", "snow", "road snow", "leaves", "road leaves", "dust", "fog")
LEVELS: dict[WeatherName, dict[str, float]] = {
    "clear": {},
    "rain-fog": {"rain": 1.0, "road wetness": 1.0, "fog": 0.3},
    "snow": {"snow": 1.0, "road snow": 1.0, "fog": 0.15},
}


class Conditions:
    """What is None is never touched."""

    def __init__(self, api: Api, weather: WeatherName | None, peak_wind: float | None) -> None:
        self._api, self._weather = api, weather
        self._wind = None if peak_wind is None else Wind(peak_wind, np.random.default_rng(0))
        self._flown_s = 0.0
        if weather:
            self._set(weather)

    def blow(self, flown_s: float) -> None:
        """After so much more flight. Every flight meets the same wind, rising from calm."""
        self._flown_s += flown_s
        if self._wind:
            self._api.set_wind(self._wind.at(self._flown_s))

    def clear(self) -> None:
        """Or the next route would be taught in this flight's snow."""
        if self._wind:
            self._api.set_wind(np.zeros(3))
        if self._weather:
            self._set("clear")

    def _set(self, weather: WeatherName) -> None:
        levels = LEVELS[weather]
        self._api.set_weather({i: levels.get(name, 0.0) for i, name in enumerate(PARAMETERS)})
