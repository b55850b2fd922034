"""The mission as a stage: inputs become events, and the state becomes `cmd_vel`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from drone_stack.core import topics
from drone_stack.core.data import Command, Diagnostic, Request, Status
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import MissionSettings, gated
from drone_stack.navigation.mission.machine import Event, Machine
from drone_stack.navigation.mission.steps import Mission

DIAGNOSTICS_PERIOD_S = 1.0


class Behaviour(NamedTuple):
    """The stage that flies a step, by its topics. `sight` shows that its camera is alive."""

    command: Topic[Command]
    status: Topic[Status]
    sight: Topic[Any]


_GUIDANCE = Behaviour(topics.GUIDANCE_COMMAND, topics.GUIDANCE_STATUS, topics.FIX)
BEHAVIOURS = {
    "following": _GUIDANCE,
    "returning": _GUIDANCE,
    "exploring": Behaviour(topics.STEERING_COMMAND, topics.STEERING_STATUS, topics.COLLISION),
    "landing_safely": Behaviour(topics.LANDING_COMMAND, topics.LANDING_STATUS, topics.DOWN_INFO),
}
STATUS_EVENTS = {"done": Event.STEP_DONE, "failed": Event.STEP_FAILED, "lost": Event.ROUTE_LOST}
REQUEST_EVENTS = {
    topics.START: (Event.START_REQUESTED, ""),
    topics.HOLD: (Event.HOLD_REQUESTED, ""),
    topics.LAND: (Event.LAND_REQUESTED, "asked to land"),
}
ALWAYS_NEEDED: tuple[Topic[Any], ...] = (topics.VEHICLE_STATUS, topics.ODOMETRY)


class MissionStage(Stage):
    inputs = (
        *ALWAYS_NEEDED,
        topics.BATTERY,
        *REQUEST_EVENTS,
        *dict.fromkeys(topic for behaviour in BEHAVIOURS.values() for topic in behaviour),
    )
    outputs = (
        topics.COMMAND,
        topics.MISSION_STATE,
        topics.VEHICLE_TAKEOFF,
        topics.VEHICLE_LAND,
        topics.DIAGNOSTICS,
    )

    def __init__(self, mission: Mission, settings: MissionSettings, start_at_once: bool) -> None:
        self._settings, self._start_at_once = settings, start_at_once
        self._machine = Machine(mission.steps, settings.patience_s)
        self._working_since = 0.0  # when the step in hand last began or resumed
        self._next_diagnostics = 0.0
        self._has_flown = False

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        machine, before = self._machine, self._machine.state
        events = self._events(now, inbox)
        machine.update(now, events)
        if machine.state != before and machine.state in BEHAVIOURS:
            self._working_since = now
        yield Message(topics.MISSION_STATE, Status(now, machine.state, machine.detail))
        if machine.state == "taking_off" and not self._has_flown:
            yield Message(topics.VEHICLE_TAKEOFF, Request(now))
        if machine.state == "landing" and Event.VEHICLE_LANDING not in events:
            yield Message(topics.VEHICLE_LAND, Request(now))
        yield Message(topics.COMMAND, gated(self._command(now, inbox, events), now, self._settings))
        if now >= self._next_diagnostics:
            self._next_diagnostics = now + DIAGNOSTICS_PERIOD_S
            stale = events.get(Event.STALE_DATA)
            health = Diagnostic(now, "mission", stale is None, stale or "all inputs are fresh")
            yield Message(topics.DIAGNOSTICS, health)

    def _command(self, now: float, inbox: Inbox, events: dict[Event, str]) -> Command:
        machine = self._machine
        searching = machine.state == "hovering" and Event.STALE_DATA not in events
        behaviour = BEHAVIOURS.get(machine.step_state if searching else machine.state)
        if behaviour is None or inbox.age(behaviour.command, now) > self._settings.max_data_age_s:
            return Command(now)
        command = inbox.latest(behaviour.command) or Command(now)
        # A drone that is lost may turn on the spot to look for the route, but goes nowhere.
        return Command(now, yaw_rate=command.yaw_rate) if searching else command

    def _events(self, now: float, inbox: Inbox) -> dict[Event, str]:
        events = dict(event for topic, event in REQUEST_EVENTS.items() if inbox.new(topic))
        if self._start_at_once and self._machine.state == "waiting":
            events[Event.START_REQUESTED] = ""
        battery = inbox.latest(topics.BATTERY)
        if battery is not None and battery.fraction <= self._settings.battery_reserve:
            events[Event.BATTERY_LOW] = f"battery at {battery.fraction:.0%}"
        if (vehicle := inbox.latest(topics.VEHICLE_STATUS)) is not None:
            events |= self._vehicle_events(vehicle.state)

        needed, max_age = list(ALWAYS_NEEDED), self._settings.max_data_age_s
        if behaviour := BEHAVIOURS.get(self._machine.step_state):
            needed.append(behaviour.sight)
            # A behaviour need only speak in its own state, and hears of that a tick late.
            working = self._machine.state == self._machine.step_state
            if working and now - self._working_since > max_age:
                needed += [behaviour.command, behaviour.status]
            status = inbox.latest(behaviour.status)
            # Only "lost" can be true of a step that its behaviour has not yet heard of.
            heard = status and (status.stamp > self._working_since or status.state == "lost")
            if status and heard and status.state in STATUS_EVENTS:
                events[STATUS_EVENTS[status.state]] = status.detail
        if stale := [topic.name for topic in needed if inbox.age(topic, now) > max_age]:
            events[Event.STALE_DATA] = f"no fresh {', '.join(stale)}"
        return events

    def _vehicle_events(self, status: str) -> dict[Event, str]:
        self._has_flown |= status != "landed"
        events = {}
        if status == "crashed":
            events[Event.CRASHED] = "the vehicle crashed or its motors were cut"
        if status == "landed":
            events[Event.ON_GROUND] = ""
        if status in ("landing", "landed") and self._has_flown:
            events[Event.VEHICLE_LANDING] = "the vehicle began to land by itself"
        if status == "flying" and self._machine.step_state == "taking_off":
            events[Event.STEP_DONE] = ""
        return events
