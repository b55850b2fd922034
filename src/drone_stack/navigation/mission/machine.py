"""The mission's state machine. It is pure: events and time come in as arguments."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from drone_stack.navigation.mission.steps import Action, Step


class Event(Enum):
    EMERGENCY = auto()
    PILOT = auto()
    LAND_REQUESTED = auto()
    VEHICLE_LANDING = auto()  # by its own watchdog, or at someone else's request
    BATTERY_LOW = auto()
    GEOFENCE = auto()
    STEP_FAILED = auto()
    STALE_DATA = auto()
    ODOMETRY_JUMPED = auto()
    ROUTE_LOST = auto()
    BLOCKED = auto()
    # The mission's ordinary course.
    NOT_READY = auto()
    HOLD_REQUESTED = auto()
    START_REQUESTED = auto()
    STEP_DONE = auto()
    AIRBORNE = auto()
    CAN_STEP_CLEAR = auto()  # of what the route passes closely, before landing on it


class Consequence(Enum):
    END = auto()
    YIELD = auto()
    LAND = auto()
    HOVER_THEN_LAND = auto()  # the mission goes on if the cause passes in time
    RETURN = auto()


# The safety policy. Where several apply, the first wins.
CONSEQUENCES = {
    Event.EMERGENCY: Consequence.END,
    Event.PILOT: Consequence.YIELD,
    Event.LAND_REQUESTED: Consequence.LAND,
    Event.VEHICLE_LANDING: Consequence.LAND,
    Event.BATTERY_LOW: Consequence.LAND,
    Event.GEOFENCE: Consequence.LAND,
    Event.STEP_FAILED: Consequence.LAND,
    Event.STALE_DATA: Consequence.HOVER_THEN_LAND,
    Event.ODOMETRY_JUMPED: Consequence.HOVER_THEN_LAND,
    Event.ROUTE_LOST: Consequence.HOVER_THEN_LAND,
    Event.BLOCKED: Consequence.RETURN,
}

STATE_OF_ACTION: dict[Action, str] = {
    "take_off": "taking_off",
    "follow_route": "following",
    "return": "returning",
    "explore": "exploring",
    "hold": "pausing",
    "land_safely": "landing_safely",
    "land_here": "landing",
}
FINAL_STATES = ("completed", "aborted", "crashed")
STATES = (
    "waiting",
    *STATE_OF_ACTION.values(),
    "clearing",
    "hovering",
    "holding",
    "piloted",
    *FINAL_STATES,
)

_NO_START = {Event.NOT_READY, Event.HOLD_REQUESTED}


class _Task(NamedTuple):
    state: str
    seconds: float | None = None


_RETURN, _STEP_CLEAR, _LAND_HERE = _Task("returning"), _Task("clearing", 8.0), _Task("landing")


def _may_step_clear(events: Mapping[Event, str]) -> bool:
    return Event.CAN_STEP_CLEAR in events and Event.VEHICLE_LANDING not in events


class Machine:
    """`state` is one of STATES, and `detail` says why."""

    def __init__(self, steps: tuple[Step, ...], patience_s: float) -> None:
        # Finding safe ground ends a little above it; the vehicle lands from there.
        tasks = (_Task(STATE_OF_ACTION[step.action], step.seconds) for step in steps)
        self._steps = [*(task for task in tasks if task != _LAND_HERE), _LAND_HERE]
        self._patience_s = patience_s
        self._step_s = 0.0  # spent working on the step in hand
        self._trouble_s = 0.0  # rises while hovering and drains while working, so flicker counts
        self._last_update: float | None = None
        self._abort_reason: str | None = None
        self.started = False
        self.state, self.detail = "waiting", ""

    @property
    def step_state(self) -> str:
        """The state of the step in hand, also while hovering, holding or piloted."""
        return self._steps[0].state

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
        elif consequence is Consequence.YIELD:
            self._enter("piloted", cause)
        elif not self.started:
            self._wait_for_start(events, cause if consequence is Consequence.LAND else None)
        elif self.state == "landing":
            if Event.AIRBORNE not in events:
                reason = self._abort_reason
                self._enter("completed" if reason is None else "aborted", reason or "")
        elif self.step_state == "clearing":
            self._proceed(elapsed, Event.STEP_DONE in events or not _may_step_clear(events))
        else:
            self._fly(elapsed, events, consequence, cause)

    def _wait_for_start(self, events: Mapping[Event, str], give_up: str | None) -> None:
        if give_up is not None and Event.AIRBORNE in events:
            self.started = True
            self._give_up(give_up, _LAND_HERE)
        elif give_up is not None:
            self._enter("aborted", give_up)
        elif Event.START_REQUESTED in events and not events.keys() & _NO_START:
            self.started = True
            self._enter(self.step_state, "")
        else:
            self._enter("waiting", events.get(Event.NOT_READY, ""))

    def _fly(
        self, elapsed: float, events: Mapping[Event, str], result: Consequence | None, cause: str
    ) -> None:
        troubled = result is Consequence.HOVER_THEN_LAND
        self._trouble_s = max(self._trouble_s + (elapsed if troubled else -elapsed / 2), 0.0)
        if result is Consequence.LAND or (troubled and self._trouble_s > self._patience_s):
            self._give_up(cause, *[_STEP_CLEAR] * _may_step_clear(events), _LAND_HERE)
        elif Event.HOLD_REQUESTED in events:
            self._enter("holding", "asked to hold")
        elif self.state == "holding" and Event.START_REQUESTED not in events:
            pass
        elif troubled:
            if self.state != "hovering":
                self._enter("hovering", cause)
        elif result is Consequence.RETURN:
            way_back = [_RETURN] if self.step_state == "following" else []
            self._give_up(cause, *way_back, _LAND_HERE)
        else:
            self._proceed(elapsed, Event.STEP_DONE in events)

    def _proceed(self, elapsed: float, done: bool) -> None:
        if self.state == self.step_state:
            self._step_s += elapsed
            seconds = self._steps[0].seconds
            if done or (seconds is not None and self._step_s >= seconds - 1e-6):
                self._steps, self._step_s = self._steps[1:], 0.0
        self._enter(self.step_state, self._abort_reason or "")

    def _give_up(self, cause: str, *instead: _Task) -> None:
        self._steps, self._step_s, self._abort_reason = list(instead), 0.0, cause
        self._enter(self.step_state, cause)

    def _enter(self, state: str, detail: str) -> None:
        self.state, self.detail = state, detail
