"""What the vehicle and the other stages say, as the mission's events."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from drone_stack.core import topics
from drone_stack.core.data import Command, Status
from drone_stack.core.stage import Inbox
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import MissionSettings
from drone_stack.navigation.mission.machine import ON_ROUTE, Event, Machine
from drone_stack.navigation.mission.whereabouts import Whereabouts

ALWAYS_NEEDED: tuple[Topic[Any], ...] = (topics.VEHICLE_STATUS, topics.ODOMETRY, topics.BATTERY)
OUT_OF_REACH_S = 60.0  # a vehicle that is silent for this long has landed by its own watchdog
TAKEOFF_S = 20.0
AT_THE_FENCE_M = 0.5
UNKNOWN_CHARGE = "the vehicle does not know its battery's charge"


class Behaviour(NamedTuple):
    """The stage that flies a step, by its topics. `sight` shows that its camera is alive."""

    command: Topic[Command]
    status: Topic[Status]
    sight: Topic[Any]


GUIDANCE = Behaviour(topics.GUIDANCE_COMMAND, topics.GUIDANCE_STATUS, topics.FIX)
AVOIDANCE = Behaviour(topics.AVOIDANCE_COMMAND, topics.AVOIDANCE_STATUS, topics.FIX)
LANDING = Behaviour(topics.LANDING_COMMAND, topics.LANDING_STATUS, topics.DOWN_INFO)
OFF_ROUTE = {
    "exploring": Behaviour(topics.STEERING_COMMAND, topics.STEERING_STATUS, topics.COLLISION),
    "landing_safely": LANDING,
    # Patience may be used up by now, so it is left to that stage to wait for its camera.
    "diverting": LANDING._replace(sight=topics.ODOMETRY),
}
# These can be true of a step that its behaviour has not yet heard of.
CONDITIONS = {"lost": Event.ROUTE_LOST, "blind": Event.STALE_DATA}
RESULTS = {"done": Event.STEP_DONE, "failed": Event.STEP_FAILED}
REQUEST_EVENTS = {
    topics.START: (Event.START_REQUESTED, ""),
    topics.HOLD: (Event.HOLD_REQUESTED, ""),
    topics.LAND: (Event.LAND_REQUESTED, "asked to land"),
}


def stale(needed: Iterable[Topic[Any]], inbox: Inbox, now: float, max_age_s: float) -> str | None:
    names = [t.name for t in dict.fromkeys(needed) if inbox.fresh(t, now, max_age_s) is None]
    return f"no fresh {', '.join(names)}" if names else None


class Watch:
    def __init__(
        self,
        machine: Machine,
        whereabouts: Whereabouts,
        limits: MissionSettings,
        avoiding: bool,
        shadow: bool,
    ) -> None:
        self._takeoff_s = math.inf if shadow else TAKEOFF_S  # a person takes their time
        self._machine, self._whereabouts, self._limits = machine, whereabouts, limits
        self.behaviours = OFF_ROUTE | dict.fromkeys(ON_ROUTE, AVOIDANCE if avoiding else GUIDANCE)
        blocked = Event.BLOCKED if limits.when_blocked == "return" else Event.STEP_FAILED
        self._results = RESULTS | {"blocked": blocked}
        heard = [topic for behaviour in self.behaviours.values() for topic in behaviour]
        self.inputs = (*ALWAYS_NEEDED, *REQUEST_EVENTS, *heard)
        self.has_flown = False

    def events(self, now: float, inbox: Inbox) -> dict[Event, str]:
        events = dict(event for topic, event in REQUEST_EVENTS.items() if inbox.new(topic))
        if (vehicle := inbox.latest(topics.VEHICLE_STATUS)) is not None:
            events |= self._of_vehicle(now, vehicle)
        if self._machine.started or Event.AIRBORNE in events:
            events |= self._of_battery(inbox)
        events |= self._of_place(now)
        if not self._machine.started:
            return events
        needed, max_age = list(ALWAYS_NEEDED), self._limits.max_data_age_s
        if behaviour := self.behaviours.get(self._machine.step_state):
            needed.append(behaviour.sight)
            events |= self._of_behaviour(behaviour, now, inbox)
        if lack := stale(needed, inbox, now, max_age):
            events[Event.STALE_DATA] = lack
        return events

    def silent_s(self, behaviour: Behaviour, now: float, inbox: Inbox) -> float:
        """A behaviour need only speak in its own state, and hears of that a tick late."""
        ages = (abs(inbox.age(topic, now)) for topic in (behaviour.command, behaviour.status))
        return min(max(ages), now - self._machine.entered_at)

    def _of_battery(self, inbox: Inbox) -> dict[Event, str]:
        if (battery := inbox.latest(topics.BATTERY)) is None:
            return {}
        if math.isnan(battery.fraction):
            return {Event.STALE_DATA: UNKNOWN_CHARGE}
        levels = {
            Event.BATTERY_LOW: self._limits.battery_reserve,
            Event.BATTERY_CRITICAL: self._limits.battery_critical,
        }
        reached = (event for event, level in levels.items() if battery.fraction <= level)
        return dict.fromkeys(reached, f"battery at {battery.fraction:.0%}")

    def _of_place(self, now: float) -> dict[Event, str]:
        events = {}
        if self._whereabouts.fence_room_m < AT_THE_FENCE_M:
            events[Event.GEOFENCE] = f"at the geofence, {self._limits.geofence_m:g} m out"
        if doubt := self._whereabouts.doubt(now):
            events[Event.ODOMETRY_JUMPED] = doubt
        if self._whereabouts.over_the_pad:
            events[Event.OVER_THE_PAD] = ""
        return events

    def _of_behaviour(self, behaviour: Behaviour, now: float, inbox: Inbox) -> dict[Event, str]:
        machine, status = self._machine, inbox.latest(behaviour.status)
        working = machine.state == machine.step_state
        if working and self.silent_s(behaviour, now, inbox) > self._limits.patience_s:
            return {Event.STEP_FAILED: f"no fresh {behaviour.command.name}"}
        if status is None:
            return {}
        if status.state == "clearing" and now - status.stamp <= self._limits.max_data_age_s:
            return {Event.STEPPING_CLEAR: ""}
        heard = working and status.stamp > machine.entered_at
        event = (CONDITIONS | self._results if heard else CONDITIONS).get(status.state)
        return {event: status.detail} if event else {}

    def _of_vehicle(self, now: float, vehicle: Status) -> dict[Event, str]:
        self.has_flown |= vehicle.state != "landed"
        events = {}
        if vehicle.state == "crashed":
            events[Event.EMERGENCY] = vehicle.detail or "the vehicle crashed"
        if vehicle.detail == topics.PILOTED and vehicle.state != "landed":
            events[Event.PILOT] = "the pilot has taken over"
        if vehicle.state != "landed" and now - vehicle.stamp < OUT_OF_REACH_S:
            events[Event.AIRBORNE] = ""
        refuses = vehicle.detail.startswith(topics.REFUSES)
        if vehicle.state in ("landing", "landed") and self.has_flown:
            cause = f"the vehicle is landing: {vehicle.detail or 'as asked'}"
            events[Event.VEHICLE_LANDING] = vehicle.detail if refuses else cause
        if self._machine.state == "taking_off":
            if vehicle.state == "flying":
                events[Event.STEP_DONE] = ""
            elif refuses:
                events[Event.STEP_FAILED] = vehicle.detail
            elif now - self._machine.entered_at > self._takeoff_s:
                events[Event.STEP_FAILED] = "the vehicle does not take off"
        return events
