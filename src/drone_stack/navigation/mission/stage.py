"""The mission as a stage: inputs become events, and the state becomes `cmd_vel`."""

import math
from collections.abc import Iterator

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.data import Command, Diagnostic, Request, Status
from drone_stack.core.stage import Inbox, Message, Stage
from drone_stack.core.topics import Topic
from drone_stack.navigation.mission.gate import Gate, MissionSettings
from drone_stack.navigation.mission.machine import ON_ROUTE, Event, Machine
from drone_stack.navigation.mission.preflight import Preflight, Starter
from drone_stack.navigation.mission.steps import Mission
from drone_stack.navigation.mission.watch import REQUEST_EVENTS, Watch
from drone_stack.navigation.mission.whereabouts import Whereabouts

DIAGNOSTICS_PERIOD_S = 1.0
STATIONARY = ("hovering", "holding", "pausing")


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

        `can_find_ground`: `landing_zone` runs, so an abort can look for safe ground.

        `shadow`: a person flies, so the mission asks for no take-off or landing of its own.
        """
        self._settings, self._shadow = settings, shadow
        divert_s = settings.divert_s if can_find_ground else 0.0
        self._machine = Machine(mission.steps, settings.patience_s, divert_s, avoiding)
        self._gate, self._whereabouts = Gate(settings), Whereabouts(settings)
        self._watch = Watch(self._machine, self._whereabouts, settings, avoiding, shadow)
        self._preflight = Preflight(mission, settings, avoiding, taught_with)
        self._starter = Starter(mission, start_at_once, shadow)
        self.inputs = tuple(
            dict.fromkeys([*self._preflight.inputs, *Whereabouts.inputs, *self._watch.inputs])
        )
        self._next_diagnostics = -math.inf

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        machine = self._machine
        self._whereabouts.update(now, inbox, self._watch.has_flown)
        events = self._watch.events(now, inbox)
        if not machine.started:
            objection = self._preflight.objection(now, inbox, self._whereabouts.corridor)
            events |= self._starter.events(now, events, objection)
        machine.update(now, events)
        for topic in filter(inbox.new, REQUEST_EVENTS):  # a bag holds no service calls
            yield Message(topics.MISSION_REQUEST, Status(now, topic.name.removeprefix("mission/")))
        yield Message(topics.MISSION_STATE, Status(now, machine.state, self._detail(now, inbox)))
        yield from (Message(topic, Request(now)) for topic in self._requests(events, inbox))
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

    def _requests(self, events: dict[Event, str], inbox: Inbox) -> Iterator[Topic[Request]]:
        state = self._machine.state
        if self._shadow or state == "piloted":  # only a person's wishes are passed on
            if Event.LAND_REQUESTED in events:
                yield topics.VEHICLE_LAND
            elif inbox.new(topics.START) and state == "piloted":
                yield topics.VEHICLE_RESUME
        elif state == "taking_off" and not self._watch.has_flown:
            yield topics.VEHICLE_TAKEOFF
        elif state == "landing" and Event.VEHICLE_LANDING not in events:
            yield topics.VEHICLE_LAND

    def _detail(self, now: float, inbox: Inbox) -> str:
        """Why the machine is in its state, or else what the step's behaviour is doing."""
        machine, max_age = self._machine, self._settings.max_data_age_s
        behaviour = self._watch.behaviours.get(machine.state)
        if behaviour is None:
            return machine.detail
        if self._watch.silent_s(behaviour, now, inbox) > max_age:
            return f"hovering: no fresh {behaviour.command.name}"
        status = inbox.fresh(behaviour.status, now, max_age)
        doing = status.detail if status and status.state == "working" else ""
        if machine.state == "diverting" and doing:
            return f"{machine.detail}; {doing}"
        return machine.detail or doing

    def _command(self, now: float, inbox: Inbox, events: dict[Event, str]) -> Command:
        machine, max_age = self._machine, self._settings.max_data_age_s
        sound = Event.ODOMETRY_JUMPED not in events and inbox.fresh(topics.ODOMETRY, now, max_age)
        behaviour = self._watch.behaviours.get(machine.step_state) if machine.started else None
        asked = behaviour and inbox.fresh(behaviour.command, now, max_age)
        led = machine.state in self._watch.behaviours
        # Until avoidance answers, its command is still the one for following the route.
        stepping = Event.STEPPING_CLEAR in events and asked and asked.velocity.any()
        if machine.state == "clearing" and not stepping:
            asked = None
        still = self._whereabouts.keep_station(
            now, wanted=bool(sound) and (machine.state in STATIONARY or (led and not asked))
        )
        if asked and led:
            return asked
        # A drone that is lost may turn on the spot to look for the route, but goes nowhere.
        if asked and sound and machine.state == "hovering" and Event.STALE_DATA not in events:
            return Command(now, still.velocity, asked.yaw_rate)
        return still
