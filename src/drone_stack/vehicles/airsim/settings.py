"""Settings of the AirSim driver. The names are those of config/airsim_settings.json."""

from drone_stack.core.settings import Section, setting
from drone_stack.simulation.scenario import WeatherName


class AirSimSettings(Section):
    weather: WeatherName | None = setting(None, "", "For the flight; else AirSim's own is left")
    wind: float | None = setting(None, "m/s", "The same for the wind, by its peak", ge=0, le=30)
    vehicle: str = setting("", "", "Its name in settings.json; empty for the first")
    front_camera: str = setting("front", "", "Its name there")
    down_camera: str | None = setting("down", "", "The same; null for none")
    range_sensor: str | None = setting("range", "", "A distance sensor that points down, or null")
    takeoff_height_m: float = setting(2.0, "m", "Where a take-off ends", ge=0.5, le=20)
    endurance_s: float = setting(
        1200.0, "s", "AirSim has no battery: `battery` is the share of this flying time left", gt=0
    )
