"""How obstacles on a route are treated."""

from pathlib import Path

from drone_stack.core.settings import Section, setting


class AvoidanceSettings(Section):
    enabled: bool = setting(True, "", "Watch the route for what is new")
    model: Path | None = setting(None, "", "An obstacles model; else the shipped one")
    threshold: float = setting(0.5, "", "Probability from which a pixel is new", gt=0, lt=1)
    range_m: float = setting(14.0, "m", "How far ahead to look", ge=1, le=50)
    margin_m: float = setting(1.1, "m", "Room to leave round what is new", ge=0.1)
    detour_m: float = setting(4.5, "m", "Furthest from the route; 0 stops and waits", ge=0, le=20)
    speed: float = setting(1.6, "m/s", "On a detour, or the cruising speed if less", gt=0)
    braking: float = setting(3.5, "m/s²", "Deceleration that can be counted on", gt=0)
    reaction_s: float = setting(0.5, "s", "From a frame to the start of braking", gt=0)
    wait_s: float = setting(15.0, "s", "Then a route with no way past is blocked", ge=0)
