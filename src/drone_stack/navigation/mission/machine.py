"""The mission's state machine. It is pure: events and time come in as arguments."""

import math
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from drone_stack.navigation.mission.steps import Action, Step


class Event(Enum):
    EMERGENCY = auto()
    PILOT = auto()
    VEHICLE_LANDING = auto()  # by its own watchdog, or at someone else's request
    BATTERY_CRITICAL = auto()
    LAND_REQUESTED = auto()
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
    OVER_THE_PAD = auto()
    STEPPING_CLEAR = auto()  # of a gate or a doorway, which no climb or descent may meet


class Consequence(Enum):
    END = auto()
    YIELD = auto()
    LAND_HERE = auto()
    LAND = auto()  # on safe ground, if that can be looked for
    HOVER_THEN_LAND = auto()  # the mission goes on if the cause passes in time
    RETURN = auto()


# The safety policy. Where several apply, the first wins.
CONSEQUENCES = {
    Event.EMERGENCY: Consequence.END,
    Event.PILOT: Consequence.YIELD,
    Event.VEHICLE_LANDING: Consequence.LAND_HERE,
    Event.BATTERY_CRITICAL: Consequence.LAND_HERE,
    Event.LAND_REQUESTED: Consequence.LAND,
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
    "diverting",
    "hovering",
    "holding",
    "piloted",
    *FINAL_STATES,
)

ON_ROUTE = ("following", "returning", "clearing")
SEEKING_GROUND = ("landing_safely", "diverting")
ANSWER_S = 0.35  # for a stage to hear of a new state, and reply

_NO_START = {Event.NOT_READY, Event.HOLD_REQUESTED}


class _Task(NamedTuple):
    state: str
    seconds: float | None = None


_RETURN, _STEP_CLEAR, _LAND_HERE = _Task("returning"), _Task("clearing", 8.0), _Task("landing")


def _worst(events: Mapping[Event, str], *among: Consequence) -> tuple[Consequence | None, str]:
    """The first consequence that applies, of those given or else of all, and its cause."""
    rows = (row for row in CONSEQUENCES.items() if not among or row[1] in among)
    return next(((result, events[event]) for event, result in rows if event in events), (None, ""))


class Machine:
    """`state` is one of STATES, and `detail` says why."""

    def __init__(
        self,
        steps: tuple[Step, ...],
        patience_s: float,
        divert_s: float = 0.0,
        can_step_clear: bool = False,
    ) -> None:
        """An abort looks for safe ground for `divert_s`, which is 0 where it cannot."""
        # Finding safe ground ends a little above it; the vehicle lands from there.
        tasks = (_Task(STATE_OF_ACTION[step.action], step.seconds) for step in steps)
        self._steps = [*(task for task in tasks if task != _LAND_HERE), _LAND_HERE]
        self._patience_s, self._can_step_clear = patience_s, can_step_clear
        self._divert = [_Task("diverting", divert_s)] if divert_s else []
        self._found_ground: list[_Task] = []  # the search that chose the spot to land on
        self._step_s = 0.0  # spent working on the step in hand
        self._trouble_s = 0.0  # rises while hovering and drains while working, so flicker counts
        self._now: float | None = None
        self._abort_reason = ""
        self.started = False
        self.state, self.detail, self.entered_at = "waiting", "", -math.inf

    @property
    def step_state(self) -> str:
        """The state of the step in hand, also while hovering, holding or piloted."""
        return self._steps[0].state

    def update(self, now: float, events: Mapping[Event, str]) -> None:
        """`events` are those that hold at `now`, each with its cause in words."""
        before, elapsed = self.state, 0.0 if self._now is None else max(now - self._now, 0.0)
        self._now = now
        if self.state not in FINAL_STATES:
            self._react(elapsed, events)
        if self.state != before:
            self.entered_at = now

    def _react(self, elapsed: float, events: Mapping[Event, str]) -> None:
        consequence, cause = _worst(events)
        if consequence is Consequence.END:
            self._enter("crashed", cause)
        elif consequence is Consequence.YIELD:
            # The pilot may hand back over other ground.
            self._steps, self._found_ground = self._found_ground + self._steps, []
            lack = events.get(Event.NOT_READY)
            self._enter("piloted", f"{cause}; not ready for a hand-over: {lack}" if lack else cause)
        elif not self.started:
            self._wait_for_start(events, consequence, cause)
        elif self.state == "landing":
            if Event.AIRBORNE not in events:
                self._enter("aborted" if self._abort_reason else "completed", self._abort_reason)
        elif consequence is Consequence.LAND_HERE:
            self._land_here(cause)
        elif self.step_state == "clearing":
            answered = self._step_s > ANSWER_S
            self._proceed(elapsed, events, answered and Event.STEPPING_CLEAR not in events)
        else:
            self._fly(elapsed, events, consequence, cause)

    def _wait_for_start(
        self, events: Mapping[Event, str], consequence: Consequence | None, cause: str
    ) -> None:
        airborne = Event.AIRBORNE in events
        if consequence in (Consequence.LAND, Consequence.LAND_HERE):
            if not airborne:
                self._enter("aborted", cause)
            elif consequence is Consequence.LAND:
                self._land_safely(cause, events)
            else:
                self._land_here(cause)
            self.started = airborne
        elif Event.START_REQUESTED in events and not events.keys() & _NO_START:
            self.started = True
            self._enter(self.step_state, "")
        else:
            self._enter("hovering" if airborne else "waiting", events.get(Event.NOT_READY, ""))

    def _fly(
        self, elapsed: float, events: Mapping[Event, str], result: Consequence | None, cause: str
    ) -> None:
        trouble, why = _worst(events, Consequence.HOVER_THEN_LAND)
        stepping = Event.STEPPING_CLEAR in events and self.state in ("hovering", "clearing")
        troubled = trouble is not None or self.state == "clearing" or stepping
        self._trouble_s = max(self._trouble_s + (elapsed if troubled else -elapsed / 2), 0.0)
        worn_out = troubled and self._trouble_s > self._patience_s
        failure = events.get(Event.STEP_FAILED, (why or self.detail) if worn_out else None)
        must_land = result is Consequence.LAND
        if failure is not None and self.step_state in SEEKING_GROUND:
            self._land_here(failure)
        elif must_land and self.step_state != "diverting":
            self._land_safely(cause, events)
        elif failure is not None:
            self._land_safely(failure, events)
        elif not must_land and (
            Event.HOLD_REQUESTED in events
            or (self.state == "holding" and Event.START_REQUESTED not in events)
        ):
            self._enter("holding", "asked to hold")
        elif troubled:
            known = self.state in ("hovering", "clearing")
            self._enter("clearing" if stepping else "hovering", self.detail if known else why)
        elif result is Consequence.RETURN and self.step_state == "following":
            self._give_up(cause, [_RETURN, *self._divert], events)
        elif result is Consequence.RETURN:
            self._land_safely(cause, events)
        else:
            self._proceed(elapsed, events, Event.STEP_DONE in events)

    def _proceed(self, elapsed: float, events: Mapping[Event, str], done: bool) -> None:
        task = self._steps[0]
        if self.state == task.state:
            self._step_s += elapsed
            over = task.seconds is not None and self._step_s >= task.seconds - 1e-6
            if over and not done and task.state == "diverting":
                self._land_here(f"no safe zone was reached in {task.seconds:g} s")
            elif over or done:
                searched = task.state in SEEKING_GROUND
                self._found_ground = [task] if searched else []
                self._begin(self._steps[1:], events)
        self._enter(self.step_state, self._abort_reason)

    def _land_safely(self, cause: str, events: Mapping[Event, str]) -> None:
        if self.step_state == "landing_safely":  # it may have seen someone on the pad
            events = {}
        on_route = self.step_state in ON_ROUTE or not self.started
        clear = [_STEP_CLEAR] if on_route and self._can_step_clear else []
        self._give_up(cause, [*clear, *self._divert], events)

    def _land_here(self, cause: str) -> None:
        if self.step_state == "diverting":
            cause = f"{self._abort_reason}; then straight down: {cause}"
        self._give_up(cause, [], {})

    def _give_up(self, cause: str, first: list[_Task], events: Mapping[Event, str]) -> None:
        self._abort_reason = cause or "a step failed"
        self._begin([*first, _LAND_HERE], events)
        self._enter(self.step_state, self._abort_reason)

    def _begin(self, tasks: list[_Task], events: Mapping[Event, str]) -> None:
        needless = Event.OVER_THE_PAD in events and tasks[0].state == "diverting"
        self._steps, self._step_s = tasks[1:] if needless else tasks, 0.0

    def _enter(self, state: str, detail: str) -> None:
        self.state, self.detail = state, detail
