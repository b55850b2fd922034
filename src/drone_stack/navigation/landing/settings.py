"""Settings of the `landing_zone` stage."""

import math
from pathlib import Path
from typing import Self

import pydantic

from drone_stack.core.settings import setting
from drone_stack.perception.landing.settings import ZoneSettings


class LandingSettings(ZoneSettings):
    model: Path | None = setting(None, "", "A landing model; else the shipped one")
    mount_pitch_rad: float = setting(
        math.pi / 2, "rad", "The down camera's angle below the nose", ge=0.8, le=2.3
    )
    autopilot_height: bool = setting(
        False, "", "Without a range, take odometry's z as height: only over level ground"
    )
    rig_height_m: float | None = setting(
        None, "m", "A fixed camera's height, for zones in metres; never used in a descent", gt=0
    )
    search_height_m: float = setting(18.0, "m", "Flies across no lower: clear every tree", ge=4)
    check_height_m: float = setting(14.0, "m", "Waits here until nobody is coming", ge=2)
    commit_height_m: float = setting(6.5, "m", "Below this, only people stop a descent", ge=1)
    search_radius_m: float = setting(30.0, "m", "How far to search from the start", ge=0, le=500)
    speed: float = setting(3.0, "m/s", "Across the ground", gt=0, le=10)
    vertical_speed: float = setting(2.5, "m/s", "Climbing and descending", ge=0.5, le=5)
    turn_rate: float = setting(0.8, "rad/s", "Sweeps the view round for people", ge=0, le=1.5)
    wait_s: float = setting(8.0, "s", "How long to wait for a zone before seeking another", ge=0)
    last_resort_battery: float = setting(0.2, "", "Charge at which any ground will do", ge=0, le=1)
    last_resort_s: float = setting(600.0, "s", "The same, after trying for this long", gt=0)

    @pydantic.model_validator(mode="after")
    def _heights_in_order(self) -> Self:
        if not self.commit_height_m < self.check_height_m <= self.search_height_m:
            raise ValueError("commit_height_m < check_height_m <= search_height_m must hold")
        return self
