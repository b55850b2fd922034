"""When a mission may start: someone has asked, and it has all that it needs."""

import math
from collections.abc import Mapping
from typing import Any

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.stage import Inbox
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import Bound, MissionSettings
from drone_stack.navigation.mission.machine import Event
from drone_stack.navigation.mission.steps import LANDINGS, Action, Mission
from drone_stack.navigation.mission.watch import ALWAYS_NEEDED, UNKNOWN_CHARGE, stale

# A fix, even a lost one, shows that the camera, the denoiser and the locator's model all work.
NEEDED_BY_ACTION: dict[Action, tuple[Topic[Any], ...]] = {
    "follow_route": (topics.FRONT_INFO, topics.FIX, topics.GUIDANCE_STATUS),
    "explore": (topics.FRONT_INFO,),
    "land_safely": (topics.DOWN_INFO,),
}
MIN_VIEW_SHARE = 0.6  # of the wider of the teaching camera's view and this one's
START_VALID_S = 3.0  # a start that the pre-flight check refuses for this long is forgotten


class Preflight:
    def __init__(
        self, mission: Mission, limits: MissionSettings, avoiding: bool, taught_with: Camera | None
    ) -> None:
        self._mission, self._limits, self._taught_with = mission, limits, taught_with
        self.inputs = list(ALWAYS_NEEDED)
        for action in mission.actions:
            self.inputs += NEEDED_BY_ACTION.get(action, ())
        if avoiding:
            self.inputs.append(topics.AVOIDANCE_STATUS)

    def objection(self, now: float, inbox: Inbox, corridor: Bound | None) -> str | None:
        return (
            stale(self.inputs, inbox, now, self._limits.max_data_age_s)
            or self._to_battery(inbox)
            or self._to_camera(inbox)
            or self._to_place(inbox, corridor)
            or self._to_vehicle(inbox)
        )

    def _to_battery(self, inbox: Inbox) -> str | None:
        battery, least = inbox.latest(topics.BATTERY), self._limits.battery_to_start
        if battery and math.isnan(battery.fraction):
            return UNKNOWN_CHARGE
        if battery and battery.fraction < least and self._mission.actions[0] not in LANDINGS:
            return f"the battery is at {battery.fraction:.0%}, and a start needs {least:.0%}"
        return None

    def _to_camera(self, inbox: Inbox) -> str | None:
        calibration = inbox.latest(topics.FRONT_INFO)
        if not (calibration and self._taught_with):
            return None
        cameras = (self._taught_with, calibration.camera)
        taught, here = (math.degrees(camera.horizontal_fov_rad) for camera in cameras)
        if min(taught, here) < MIN_VIEW_SHARE * max(taught, here):
            return f"the route was taught with a {taught:.0f}° lens, and this one is {here:.0f}°"
        return None

    def _to_place(self, inbox: Inbox, corridor: Bound | None) -> str | None:
        """Not to recognise the route proves nothing here: the ground gives another view."""
        if corridor and corridor.room_m < 0:
            return f"the drone is {self._limits.corridor_m - corridor.room_m:.1f} m from the route"
        status = inbox.latest(topics.AVOIDANCE_STATUS)
        return status.detail if status and status.state == "blind" else None

    def _to_vehicle(self, inbox: Inbox) -> str | None:
        if (vehicle := inbox.latest(topics.VEHICLE_STATUS)) is None:
            return None
        if self._mission.begins_in_the_air and vehicle.state != "flying":
            return "the mission has no take_off: a pilot must take off, and then hand over"
        return vehicle.detail if vehicle.detail.startswith(topics.REFUSES) else None


class Starter:
    """A request to start soon lapses. A pilot's hand-over stands, until `mission/hold`."""

    def __init__(self, mission: Mission, at_once: bool, shadow: bool) -> None:
        self._in_the_air, self._at_once, self._shadow = mission.begins_in_the_air, at_once, shadow
        self._asked_at: float | None = None
        self._was_piloted = self._offered = shadow and self._in_the_air

    def events(
        self, now: float, events: Mapping[Event, str], objection: str | None
    ) -> dict[Event, str]:
        if Event.HOLD_REQUESTED in events:
            self._asked_at, self._at_once, self._offered = None, False, False
        elif Event.START_REQUESTED in events or (self._at_once and self._asked_at is None):
            self._asked_at = now
        if Event.PILOT in events and self._in_the_air:
            self._was_piloted = self._offered = True
        lately = self._asked_at is not None and now - self._asked_at <= START_VALID_S
        asked = self._offered or lately
        found = {Event.START_REQUESTED: ""} if asked else {}
        if objection:
            found[Event.NOT_READY] = objection
            if self._at_once and not asked:  # nobody is there to ask again
                found[Event.STEP_FAILED] = f"the pre-flight check failed: {objection}"
        if Event.AIRBORNE in events and not (asked or self._was_piloted or self._shadow):
            # As after a restart.
            found[Event.STEP_FAILED] = "the drone is in the air, but the mission was not started"
        return found
