"""The mission as a stage: inputs become events, and the state becomes `cmd_vel`."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Command, Diagnostic, Request, Status
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import Gate, MissionSettings
from drone_stack.navigation.mission.machine import Event, Machine
from drone_stack.navigation.mission.preflight import ALWAYS_NEEDED, Preflight, stale
from drone_stack.navigation.mission.steps import Mission
from drone_stack.navigation.mission.whereabouts import Whereabouts

DIAGNOSTICS_PERIOD_S = 1.0
START_VALID_S = 3.0  # a start that the pre-flight check refuses for this long is forgotten
OUT_OF_REACH_S = 60.0  # a vehicle that is silent for this long has landed by its own watchdog
TAKEOFF_S = 20.0
AT_THE_FENCE_M = 0.5
ON_ROUTE = ("following", "returning", "clearing")
STATIONARY = ("hovering", "holding", "pausing")


class Behaviour(NamedTuple):
    """The stage that flies a step, by its topics. `sight` shows that its camera is alive."""

    command: Topic[Command]
    status: Topic[Status]
    sight: Topic[Any]


GUIDANCE = Behaviour(topics.GUIDANCE_COMMAND, topics.GUIDANCE_STATUS, topics.FIX)
AVOIDANCE = Behaviour(topics.AVOIDANCE_COMMAND, topics.AVOIDANCE_STATUS, topics.FIX)
OFF_ROUTE = {
    "exploring": Behaviour(topics.STEERING_COMMAND, topics.STEERING_STATUS, topics.COLLISION),
    "landing_safely": Behaviour(topics.LANDING_COMMAND, topics.LANDING_STATUS, topics.DOWN_INFO),
}
STATUS_EVENTS = {"done": Event.STEP_DONE, "failed": Event.STEP_FAILED, "lost": Event.ROUTE_LOST}
REQUEST_EVENTS = {
    topics.START: (Event.START_REQUESTED, ""),
    topics.HOLD: (Event.HOLD_REQUESTED, ""),
    topics.LAND: (Event.LAND_REQUESTED, "asked to land"),
}


class MissionStage(Stage):
    outputs = (
        topics.COMMAND,
        topics.MISSION_STATE,
        topics.MISSION_REQUEST,
        topics.VEHICLE_TAKEOFF,
        topics.VEHICLE_LAND,
        topics.VEHICLE_RESUME,
        topics.DIAGNOSTICS,
    )

    def __init__(
        self,
        mission: Mission,
        settings: MissionSettings,
        start_at_once: bool,
        *,
        avoiding: bool = False,
        can_find_ground: bool = False,
        shadow: bool = False,
        taught_with: Camera | None = None,
    ) -> None:
        """`avoiding`: a route is flown by `avoidance`, not straight by `guidance`.

        `shadow`: a person flies, so the mission asks for no take-off or landing of its own.
        """
        self._settings, self._start_at_once, self._shadow = settings, start_at_once, shadow
        self._machine = Machine(mission.steps, settings.patience_s)
        self._gate, self._whereabouts = Gate(settings), Whereabouts(settings)
        self._preflight = Preflight(mission, settings, avoiding, taught_with)
        self._behaviours = OFF_ROUTE | dict.fromkeys(ON_ROUTE, AVOIDANCE if avoiding else GUIDANCE)
        blocked = Event.BLOCKED if settings.when_blocked == "return" else Event.STEP_FAILED
        self._status_events = STATUS_EVENTS | {"blocked": blocked}
        heard = [topic for behaviour in self._behaviours.values() for topic in behaviour]
        self.inputs = tuple(
            dict.fromkeys([*self._preflight.inputs, *Whereabouts.inputs, *REQUEST_EVENTS, *heard])
        )
        self._start_asked_at: float | None = None
        self._working_since = self._next_diagnostics = -math.inf
        self._has_flown = False

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        machine, before = self._machine, self._machine.state
        self._whereabouts.update(now, inbox, on_ground=not self._has_flown)
        events = self._events(now, inbox)
        machine.update(now, events)
        if machine.state != before and machine.state == machine.step_state:
            self._working_since = now
        for topic in filter(inbox.new, REQUEST_EVENTS):  # a bag holds no service calls
            yield Message(topics.MISSION_REQUEST, Status(now, topic.name.removeprefix("mission/")))
        yield Message(topics.MISSION_STATE, Status(now, machine.state, self._detail(now, inbox)))
        yield from (Message(topic, Request(now)) for topic in self._requests(events))
        bounds = self._whereabouts.bounds(machine.state in ON_ROUTE)
        command = self._command(now, inbox, events)
        yield Message(
            topics.COMMAND, self._gate(command, now, bounds, self._whereabouts.headroom_m)
        )
        if now >= self._next_diagnostics:
            self._next_diagnostics = now + DIAGNOSTICS_PERIOD_S
            fault = events.get(Event.NOT_READY) or events.get(Event.STALE_DATA)
            health = Diagnostic(now, "mission", fault is None, fault or "all inputs are fresh")
            yield Message(topics.DIAGNOSTICS, health)

    def _requests(self, events: dict[Event, str]) -> Iterator[Topic[Request]]:
        state = self._machine.state
        if self._shadow or state == "piloted":  # only a person's wishes are passed on
            if Event.LAND_REQUESTED in events:
                yield topics.VEHICLE_LAND
            elif Event.START_REQUESTED in events and state == "piloted":
                yield topics.VEHICLE_RESUME
        elif state == "taking_off" and not self._has_flown:
            yield topics.VEHICLE_TAKEOFF
        elif state == "landing" and Event.VEHICLE_LANDING not in events:
            yield topics.VEHICLE_LAND

    def _detail(self, now: float, inbox: Inbox) -> str:
        """Why the machine is in its state, or else what the step's behaviour is doing."""
        machine, max_age = self._machine, self._settings.max_data_age_s
        behaviour = self._behaviours.get(machine.state)
        if behaviour and self._silent_s(behaviour, now, inbox) > max_age:
            return f"hovering: no fresh {behaviour.command.name}"
        status = behaviour and inbox.fresh(behaviour.status, now, max_age)
        return machine.detail or (status.detail if status and status.state == "working" else "")

    def _command(self, now: float, inbox: Inbox, events: dict[Event, str]) -> Command:
        machine, max_age = self._machine, self._settings.max_data_age_s
        sound = Event.ODOMETRY_JUMPED not in events and inbox.fresh(topics.ODOMETRY, now, max_age)
        behaviour = self._behaviours.get(machine.step_state)
        asked = behaviour and inbox.fresh(behaviour.command, now, max_age)
        unled = machine.state in self._behaviours and not asked
        still = self._whereabouts.keep_station(
            now, wanted=bool(sound) and (machine.state in STATIONARY or unled)
        )
        if asked and machine.state == machine.step_state:
            return asked
        # A drone that is lost may turn on the spot to look for the route, but goes nowhere.
        if asked and sound and machine.state == "hovering" and Event.STALE_DATA not in events:
            return Command(now, still.velocity, asked.yaw_rate)
        return still

    def _events(self, now: float, inbox: Inbox) -> dict[Event, str]:
        events = dict(event for topic, event in REQUEST_EVENTS.items() if inbox.new(topic))
        if (vehicle := inbox.latest(topics.VEHICLE_STATUS)) is not None:
            events |= self._vehicle_events(now, vehicle)
        if not self._machine.started:
            return events | self._start_events(now, inbox, events)
        battery = inbox.latest(topics.BATTERY)
        if battery is not None and not battery.fraction > self._settings.battery_reserve:
            events[Event.BATTERY_LOW] = f"battery at {battery.fraction:.0%}"
        if self._whereabouts.fence_room_m < AT_THE_FENCE_M:
            events[Event.GEOFENCE] = f"at the geofence, {self._settings.geofence_m:g} m out"
        if doubt := self._whereabouts.doubt(now):
            events[Event.ODOMETRY_JUMPED] = doubt
        needed, max_age = list(ALWAYS_NEEDED), self._settings.max_data_age_s
        if behaviour := self._behaviours.get(self._machine.step_state):
            needed.append(behaviour.sight)
            events |= self._behaviour_events(behaviour, now, inbox)
        steady: list[Topic[Any]] = [topics.ODOMETRY, topics.POSE, topics.AVOIDANCE_COMMAND]
        if behaviour is AVOIDANCE and not (doubt or stale(steady, inbox, now, max_age)):
            events[Event.CAN_STEP_CLEAR] = ""
        if lack := stale(needed, inbox, now, max_age):
            events[Event.STALE_DATA] = lack
        return events

    def _start_events(self, now: float, inbox: Inbox, events: dict[Event, str]) -> dict[Event, str]:
        if Event.HOLD_REQUESTED in events:
            self._start_asked_at, self._start_at_once = None, False
        elif Event.START_REQUESTED in events or (
            self._start_at_once and self._start_asked_at is None
        ):
            self._start_asked_at = now
        asked = self._start_asked_at is not None and now - self._start_asked_at <= START_VALID_S
        found = {Event.START_REQUESTED: ""} if asked else {}
        if objection := self._preflight.objection(now, inbox):
            found[Event.NOT_READY] = objection
            if self._start_at_once and not asked:  # nobody is there to ask again
                found[Event.STEP_FAILED] = f"the pre-flight check failed: {objection}"
        if Event.AIRBORNE in events and not (asked or self._shadow):  # as after a restart
            found[Event.STEP_FAILED] = "the drone is in the air, but the mission was not started"
        return found

    def _silent_s(self, behaviour: Behaviour, now: float, inbox: Inbox) -> float:
        """A behaviour need only speak in its own state, and hears of that a tick late."""
        ages = (abs(inbox.age(topic, now)) for topic in (behaviour.command, behaviour.status))
        return min(max(ages), now - self._working_since)

    def _behaviour_events(self, behaviour: Behaviour, now: float, inbox: Inbox) -> dict[Event, str]:
        working = self._machine.state == self._machine.step_state
        if working and self._silent_s(behaviour, now, inbox) > self._settings.patience_s:
            return {Event.STEP_FAILED: f"no fresh {behaviour.command.name}"}
        status = inbox.latest(behaviour.status)
        if status is None or status.state not in self._status_events:
            return {}
        # Only "lost" can be true of a step that its behaviour has not yet heard of.
        heard = (working and status.stamp > self._working_since) or status.state == "lost"
        return {self._status_events[status.state]: status.detail} if heard else {}

    def _vehicle_events(self, now: float, vehicle: Status) -> dict[Event, str]:
        self._has_flown |= vehicle.state != "landed"
        events = {}
        if vehicle.state == "crashed":
            events[Event.EMERGENCY] = vehicle.detail or "the vehicle crashed"
        if vehicle.detail == topics.PILOTED and vehicle.state != "landed":
            events[Event.PILOT] = "the pilot has taken over"
        if vehicle.state != "landed" and now - vehicle.stamp < OUT_OF_REACH_S:
            events[Event.AIRBORNE] = ""
        if vehicle.state in ("landing", "landed") and self._has_flown:
            events[Event.VEHICLE_LANDING] = (
                f"the vehicle is landing: {vehicle.detail or 'as asked'}"
            )
        if self._machine.state == "taking_off":
            if vehicle.state == "flying":
                events[Event.STEP_DONE] = ""
            elif now - self._working_since > TAKEOFF_S and not self._shadow:
                events[Event.STEP_FAILED] = "the vehicle does not take off"
        return events
