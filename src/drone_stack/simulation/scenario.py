"""The conditions of one simulated flight. Flight code never sees them."""

import zlib
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic

from drone_stack.core.settings import Section, setting

WorldName = Literal["mountains", "hall", "hall-rectangle", "corridors"]
WeatherName = Literal["clear", "rain-fog", "snow"]
GateStyle = Literal["visible", "hidden", "none"]

Offset = Annotated[float, pydantic.Field(ge=-4, le=4)]  # further out, there may be a rock

TEACHING_FLIGHT = 0


class Upsets(Section):
    """What goes wrong on purpose. Times are seconds from the start of the simulation."""

    start: tuple[Offset, Offset, float] = setting(
        (0.0, 0.0, 0.0), "m, m, °", "Ahead of the pad, left of it, and turned left"
    )
    blind_s: tuple[float, float] | None = setting(None, "s", "Front camera covered from, until")
    push_at_s: float | None = setting(None, "s", "When a push that odometry misses begins")
    push_m: float = setting(3.0, "m", "How far that push goes, to the left, within a second")


class Scenario(Section):
    world: WorldName = setting("mountains", "", "Which world")
    seed: int = setting(0, "", "Which layout of that world; 0 is the demo", ge=0)
    weather: WeatherName = setting("clear", "", "What the cameras look through")
    wind: float = setting(0.0, "m/s", "Peak wind", ge=0, le=30)
    obstacles: int = setting(0, "", "Things on the course that are new since teaching", ge=0)
    walkers: int = setting(0, "", "People walking in the village", ge=0, le=100)
    length: float = setting(750.0, "m", "Length of the mountain course", ge=15, le=3000)
    gates: GateStyle = setting("visible", "", "Hidden gates are solid, but cameras miss them")
    textures: Path | None = setting(None, "", "A folder of photographs to use as surfaces")
    flight: int = setting(1, "", "Which draw of odometry errors and wind; 0 teaches", ge=0)
    upsets: Upsets = setting(Upsets(), "", "Disturbances")

    @pydantic.model_validator(mode="after")
    def _obstacles_need_a_course(self) -> Self:
        if self.obstacles and self.world == "corridors":
            raise ValueError("obstacles are put on a taught course, and corridors has none")
        return self

    def world_rng(self, purpose: str) -> np.random.Generator:
        """Randomness that is the same in every flight through this world."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def flight_rng(self, purpose: str) -> np.random.Generator:
        """Randomness that is drawn anew for each flight."""
        name = f"{purpose} {self.weather}".encode()
        return np.random.default_rng([self.seed, zlib.crc32(name), self.flight + 1])
