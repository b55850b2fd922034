"""Every stage's settings, under the stage's name."""

from pathlib import Path
from typing import Any

from drone_stack.core.settings import Section, read_yaml, validated
from drone_stack.navigation.avoidance.settings import AvoidanceSettings
from drone_stack.navigation.floor.settings import FloorSettings
from drone_stack.navigation.guidance.settings import GuidanceSettings
from drone_stack.navigation.landing.settings import LandingSettings
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.steering.settings import SteeringSettings
from drone_stack.perception.denoiser import DenoiserSettings
from drone_stack.perception.locator.settings import LocatorSettings
from drone_stack.recordings.recorder_settings import RecorderSettings
from drone_stack.vehicles.airsim.settings import AirSimSettings
from drone_stack.vehicles.pi.settings import PiSettings
from drone_stack.vehicles.settings import VehicleSettings
from drone_stack.vehicles.teleop.settings import TeleopSettings
from drone_stack.vehicles.tello.settings import TelloSettings


class Settings(Section):
    vehicle: VehicleSettings = VehicleSettings()
    denoiser: DenoiserSettings = DenoiserSettings()
    locator: LocatorSettings = LocatorSettings()
    guidance: GuidanceSettings = GuidanceSettings()
    avoidance: AvoidanceSettings = AvoidanceSettings()
    steering: SteeringSettings = SteeringSettings()
    landing_zone: LandingSettings = LandingSettings()
    floor: FloorSettings = FloorSettings()
    mission: MissionSettings = MissionSettings()
    recorder: RecorderSettings = RecorderSettings()
    teleop: TeleopSettings = TeleopSettings()
    airsim: AirSimSettings = AirSimSettings()
    tello: TelloSettings = TelloSettings()
    pi: PiSettings = PiSettings()

    def of_driver(self, vehicle: str) -> Section | None:
        return getattr(self, vehicle) if vehicle in type(self).model_fields else None

    def changed(self, changes: Any, source: object) -> "Settings":
        """These settings, but for the keys that `changes` gives."""
        given = validated(Settings, changes, source).model_dump(exclude_unset=True)
        merged = {name: keys | given.get(name, {}) for name, keys in self.model_dump().items()}
        return validated(Settings, merged, source)


def load_settings(*files: Path) -> Settings:
    """The defaults, changed by each file in turn."""
    settings = Settings()
    for file in files:
        settings = settings.changed(read_settings(file), file)
    return settings


def read_settings(file: Path) -> Any:
    """A ROS parameter file puts the sections under `NODE: ros__parameters:`."""
    values = read_yaml(file)
    if not isinstance(values, dict):
        return values
    plain: dict[Any, Any] = {}
    for name, section in values.items():
        wrapped = section.get("ros__parameters") if isinstance(section, dict) else None
        for heading, keys in (wrapped if isinstance(wrapped, dict) else {name: section}).items():
            earlier = plain.get(heading)  # as in ROS, several nodes may each set some of its keys
            both = isinstance(earlier, dict) and isinstance(keys, dict)
            plain[heading] = earlier | keys if both else keys
    return plain
