"""What AirSim's weather and wind calls change, and what its cameras then see."""

import numpy as np

from drone_stack.simulation.renderer import Renderer
from drone_stack.simulation.simulator import MOUNTS
from drone_stack.simulation.weather import Precipitation
from drone_stack.simulation.worlds import build_world

RAIN, SNOW, ROAD_SNOW, FOG = 0, 2, 3, 7


class Scenery:
    def __init__(self, simulator):
        self._simulator, self.camera = simulator, simulator.world.airframe.front_camera
        self.enabled, self.levels, self.wind = False, [0.0] * 8, np.zeros(3)
        self._renderers, self._rng = {False: simulator.renderer}, np.random.default_rng(0)
        self._air = {}

    def at(self, time):
        """As the simulator's wind."""
        return self.wind

    @property
    def weather(self):
        levels = np.multiply(self.levels, self.enabled)
        return "snow" if levels[SNOW] else "rain-fog" if levels[RAIN] and levels[FOG] else "clear"

    def picture(self, name, truth):
        simulator, white = self._simulator, bool(self.enabled and self.levels[ROAD_SNOW])
        if white not in self._renderers:
            snowed = build_world(simulator.scenario.model_copy(update={"weather": "snow"}))
            self._renderers[white] = Renderer(snowed, simulator.drone.data)
        if (weather := self.weather) not in self._air:
            self._air[weather] = Precipitation(weather, self.camera, self._rng)
        pose = truth.position, truth.attitude @ MOUNTS[name]
        return self._air[weather].apply(
            *self._renderers[white].colour_and_depth(self.camera, *pose)
        )
