"""Settings of the floor check."""

from drone_stack.core.settings import Section, setting


class FloorSettings(Section):
    check: bool = setting(False, "", "Too low for a landing search, look that the floor is bare")
    radius_m: float = setting(0.3, "m", "Of the bare circle", ge=0.2, le=0.35)
    back_m: float = setting(1.25, "m", "How far to back away from what lies there", ge=0.25, le=3)
