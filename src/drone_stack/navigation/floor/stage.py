"""`land_safely` indoors: backs along the way that it came until the floor beneath is bare."""

import math
from collections.abc import Iterator

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command, Status
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.navigation.floor.settings import FloorSettings
from drone_stack.perception.floor import FloorWatch

HEIGHT_M, HEIGHTS_M = 1.0, (0.75, 1.3)  # from where it looks, and from where it may
CLIMB_GAIN, MAX_CLIMB = 0.6, 0.3
# One round. Its step back gives the second view, and leaves a spot that is not bare.
SETTLE_S, LOOK_S, STEP_S = 1.2, 1.4, 1.0
STEP_M = 0.25
BARE_FRAMES = 3  # in a row
FRESH_S = 0.8
GIVE_UP_S = 10.0  # without frames, or at the wrong height

Answer = tuple[tuple[float, float, float], str, str]  # the velocity, the status and its detail


class FloorCheck(Stage):
    """It runs as the node `landing_zone`. Only `down_fov_deg` need be right, not the turn."""

    inputs = (topics.DOWN_IMAGE, topics.DOWN_INFO, topics.RANGE, topics.MISSION_STATE)
    outputs = (topics.LANDING_COMMAND, topics.LANDING_STATUS)

    def __init__(self, settings: FloorSettings) -> None:
        self._settings = settings
        self._stepped_at = -math.inf
        self._reset()

    def _reset(self) -> None:
        self._watch, self._bare_frames = FloorWatch(), 0
        self._slid_m = np.zeros(2)
        self._worked_s = self._waited_s = 0.0
        self._trouble = "the floor shows too little pattern to judge"

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        mission = inbox.latest(topics.MISSION_STATE)
        elapsed, self._stepped_at = min(now - self._stepped_at, FRESH_S), now
        doing = mission.state if mission else ""
        if doing == "landing_safely":
            velocity, state, detail = self._fly(now, elapsed, inbox)
            yield Message(topics.LANDING_COMMAND, Command(now, np.array(velocity, float)))
            yield Message(topics.LANDING_STATUS, Status(now, state, detail))
        elif doing != "hovering":  # a pilot may hand back over other floor
            self._reset()

    def _fly(self, now: float, elapsed: float, inbox: Inbox) -> Answer:
        if self._bare_frames >= BARE_FRAMES:
            return (0, 0, 0), "done", "the floor is bare"
        beneath = inbox.fresh(topics.RANGE, now, FRESH_S)
        height_m = beneath.distance_m if beneath else math.inf
        climb = CLIMB_GAIN * (HEIGHT_M - height_m) if height_m < math.inf else 0.0
        climb = min(max(climb, -MAX_CLIMB), MAX_CLIMB)
        if inbox.age(topics.DOWN_IMAGE, now) > FRESH_S:
            return self._wait(elapsed, 0.0, "the down camera is silent")
        if not HEIGHTS_M[0] < height_m < HEIGHTS_M[1]:
            return self._wait(elapsed, climb, f"not yet {HEIGHT_M:g} m above the floor")
        self._worked_s += elapsed
        rounds, into_s = divmod(self._worked_s + SETTLE_S, SETTLE_S + LOOK_S + STEP_S)
        stepping = into_s > SETTLE_S + LOOK_S
        self._look(inbox, height_m, still=into_s > SETTLE_S and not stepping)
        strayed_m = max(rounds * STEP_M, math.hypot(*self._slid_m))  # it drifts, too
        if stepping and strayed_m + STEP_M > self._settings.back_m:
            return (0, 0, 0), "failed", self._trouble
        return (-STEP_M / STEP_S * stepping, 0, climb), "working", "looking for bare floor"

    def _look(self, inbox: Inbox, height_m: float, still: bool) -> None:
        calibration, frames = inbox.latest(topics.DOWN_INFO), inbox.new(topics.DOWN_IMAGE)
        if calibration and frames:
            pixel_m = height_m / calibration.camera.fx
            self._slid_m += pixel_m * self._watch.follow(frames[-1].image)
            bare = self._watch.is_bare(self._settings.radius_m / pixel_m) if still else None
            self._bare_frames = self._bare_frames + 1 if bare else 0
            if bare is False:
                self._trouble = f"no bare floor within {self._settings.back_m:g} m"

    def _wait(self, elapsed: float, climb: float, lack: str) -> Answer:
        self._waited_s += elapsed
        self._bare_frames = 0
        return (0, 0, climb), "failed" if self._waited_s > GIVE_UP_S else "working", lack
