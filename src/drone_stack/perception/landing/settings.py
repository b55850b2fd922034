"""What counts as a safe zone."""

from typing import Any, Literal

import pydantic

from drone_stack.core.settings import Section, setting
from drone_stack.perception.landing.classes import Ground


class ZoneSettings(Section):
    method: Literal["default", "paper"] = setting("default", "", "How the zone is chosen")
    surfaces: tuple[Literal["paved", "soil", "grass"], ...] = setting(
        ("paved",), "", "Ground that may be landed on", min_length=1
    )
    radius_m: float = setting(1.0, "m", "Radius of the zone", gt=0, le=20)
    people_gap_m: float = setting(2.5, "m", "From the zone's rim to any person", ge=0, le=50)
    vehicle_gap_m: float = setting(1.0, "m", "From the zone's rim to any vehicle", ge=0, le=50)
    confidence: float = setting(0.8, "", "Less likely ground counts as unsafe", ge=0.5, lt=1)

    @pydantic.field_validator("surfaces", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            return value
        return tuple(dict.fromkeys(str(name).strip().lower() for name in names))

    @property
    def allowed(self) -> list[Ground]:
        return [Ground[name.upper()] for name in self.surfaces]
