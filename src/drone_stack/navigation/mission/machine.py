"""The mission's state machine. It is pure: events and time come in as arguments."""

from collections.abc import Mapping
from enum import Enum, auto

from drone_stack.navigation.mission.steps import Step


class Event(Enum):
    CRASHED = auto()
    VEHICLE_LANDING = auto()  # by its own watchdog, or at someone else's request
    LAND_REQUESTED = auto()
    BATTERY_LOW = auto()
    STEP_FAILED = auto()
    STALE_DATA = auto()
    ROUTE_LOST = auto()
    HOLD_REQUESTED = auto()
    START_REQUESTED = auto()
    STEP_DONE = auto()
    ON_GROUND = auto()


class Consequence(Enum):
    END = auto()
    LAND = auto()
    HOVER_THEN_LAND = auto()  # the mission goes on if the cause passes in time


# The safety policy. Where several apply, the first wins.
CONSEQUENCES = {
    Event.CRASHED: Consequence.END,
    Event.LAND_REQUESTED: Consequence.LAND,
    Event.VEHICLE_LANDING: Consequence.LAND,
    Event.BATTERY_LOW: Consequence.LAND,
    Event.STEP_FAILED: Consequence.LAND,
    Event.STALE_DATA: Consequence.HOVER_THEN_LAND,
    Event.ROUTE_LOST: Consequence.HOVER_THEN_LAND,
}

STATE_OF_STEP: dict[Step, str] = {
    "take_off": "taking_off",
    "follow_route": "following",
    "return": "returning",
    "explore": "exploring",
    "land_safely": "landing_safely",
    "land_here": "landing",
}
FINAL_STATES = ("completed", "aborted", "crashed")


class Machine:
    """`state` is waiting, a step's state, hovering, holding, or one of FINAL_STATES."""

    def __init__(self, steps: tuple[Step, ...], patience_s: float) -> None:
        # Finding safe ground ends a little above it; the vehicle lands from there.
        self._steps = steps if steps[-1] == "land_here" else (*steps, "land_here")
        self._patience_s = patience_s
        self._index = 0
        self._trouble_s = 0.0  # rises while hovering and drains while working, so flicker counts
        self._last_update: float | None = None
        self._abort_reason: str | None = None
        self.state, self.detail = "waiting", ""

    @property
    def step_state(self) -> str:
        """The state of the step in hand, also while hovering or holding."""
        return STATE_OF_STEP[self._steps[self._index]]

    def update(self, now: float, events: Mapping[Event, str]) -> None:
        """`events` are those that hold at `now`, each with its cause in words."""
        elapsed = 0.0 if self._last_update is None else now - self._last_update
        self._last_update = now
        if self.state in FINAL_STATES:
            return
        worst = next((event for event in CONSEQUENCES if event in events), None)
        consequence, cause = (CONSEQUENCES[worst], events[worst]) if worst else (None, "")
        if consequence is Consequence.END:
            self._enter("crashed", cause)
        elif self.state == "landing":
            if Event.ON_GROUND in events:
                reason = self._abort_reason
                self._enter("completed" if reason is None else "aborted", reason or "")
        elif consequence is Consequence.LAND:
            self._abort(cause)
        elif consequence is Consequence.HOVER_THEN_LAND:
            self._wait_out(elapsed, cause)
        else:
            self._trouble_s = max(self._trouble_s - elapsed / 2, 0.0)
            self._proceed(events)
        if Event.HOLD_REQUESTED in events and self.state not in ("landing", *FINAL_STATES):
            self._enter("waiting" if self.state == "waiting" else "holding", "asked to hold")

    def _proceed(self, events: Mapping[Event, str]) -> None:
        if self.state in ("waiting", "holding") and Event.START_REQUESTED not in events:
            return
        if Event.STEP_DONE in events and self.state == self.step_state:
            self._index += 1
        self._enter(self.step_state, "")

    def _wait_out(self, elapsed: float, cause: str) -> None:
        self._trouble_s += elapsed
        if self._trouble_s > self._patience_s:
            self._abort(cause)
        elif self.state not in ("waiting", "holding", "hovering"):
            self._enter("hovering", cause)

    def _abort(self, cause: str) -> None:
        self._abort_reason = cause
        self._enter("aborted" if self.state == "waiting" else "landing", cause)

    def _enter(self, state: str, detail: str) -> None:
        self.state, self.detail = state, detail
