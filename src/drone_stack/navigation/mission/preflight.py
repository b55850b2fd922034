"""What a mission needs before it may take off."""

import math
from typing import Any

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.stage import Inbox
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.steps import Action, Mission

ALWAYS_NEEDED: tuple[Topic[Any], ...] = (topics.VEHICLE_STATUS, topics.ODOMETRY, topics.BATTERY)
# A fix, even a lost one, shows that the camera, the denoiser and the locator's model all work.
NEEDED_BY_ACTION: dict[Action, tuple[Topic[Any], ...]] = {
    "follow_route": (topics.FRONT_INFO, topics.FIX, topics.GUIDANCE_STATUS),
    "explore": (topics.FRONT_INFO,),
    "land_safely": (topics.DOWN_INFO,),
}
MIN_VIEW_SHARE = 0.6  # of the wider of the teaching camera's view and this one's


def stale(needed: list[Topic[Any]], inbox: Inbox, now: float, max_age_s: float) -> str | None:
    names = [t.name for t in dict.fromkeys(needed) if inbox.fresh(t, now, max_age_s) is None]
    return f"no fresh {', '.join(names)}" if names else None


class Preflight:
    def __init__(
        self, mission: Mission, limits: MissionSettings, avoiding: bool, taught_with: Camera | None
    ) -> None:
        self._limits, self._taught_with = limits, taught_with
        self.inputs = list(ALWAYS_NEEDED)
        for action in mission.actions:
            self.inputs += NEEDED_BY_ACTION.get(action, ())
        if avoiding:
            self.inputs.append(topics.AVOIDANCE_STATUS)

    def objection(self, now: float, inbox: Inbox) -> str | None:
        if lack := stale(self.inputs, inbox, now, self._limits.max_data_age_s):
            return lack
        battery, least = inbox.latest(topics.BATTERY), self._limits.battery_to_start
        if battery and not battery.fraction >= least:
            return f"the battery is at {battery.fraction:.0%}, and a start needs {least:.0%}"
        calibration = inbox.latest(topics.FRONT_INFO)
        if calibration and self._taught_with:
            cameras = (self._taught_with, calibration.camera)
            taught, here = (math.degrees(camera.horizontal_fov_rad) for camera in cameras)
            if min(taught, here) < MIN_VIEW_SHARE * max(taught, here):
                return (
                    f"the route was taught with a {taught:.0f}° lens, and this one is {here:.0f}°"
                )
        return None
