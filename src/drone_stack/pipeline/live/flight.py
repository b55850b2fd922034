"""A whole flight in real time, from connecting to touchdown."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from drone_stack.core import topics
from drone_stack.core.clock import Clock
from drone_stack.core.data import Request, Status
from drone_stack.core.errors import NotFlownError
from drone_stack.core.signals import Stop
from drone_stack.core.stage import TICK_S, Message, Stage
from drone_stack.pipeline.flight import Ending, Watch, watched_topics
from drone_stack.pipeline.graph import build_stage
from drone_stack.pipeline.live.crew import Crew
from drone_stack.pipeline.live.fitting import fitted
from drone_stack.pipeline.plan import FlightPlan
from drone_stack.pipeline.turns import CLOCK_OWNER, Build
from drone_stack.vehicles.contract import AIRBORNE
from drone_stack.vehicles.stage import OUT_OF_REACH_S
from drone_stack.vehicles.teleop.controls import Controls
from drone_stack.vehicles.teleop.listener import Listener

SCRIPTED_START_S = 6.0  # how long a piped Enter waits for the pre-flight check
PILOT_KEEPS_S = 2.0  # a landing that is ignored for this long was asked of a pilot's own radio

log = logging.getLogger(__name__)


def fly_live(
    plan: FlightPlan,
    new_crew: Callable[[], Crew],
    watch: Watch,
    stop: Stop,
    start_at_once: bool = False,
    new_vehicle: Callable[[], Stage] | None = None,
) -> FlightPlan:
    """Returns the plan as it was flown, which depends on what the vehicle turns out to have."""
    watched = (*watched_topics(plan), topics.ODOMETRY, topics.DIAGNOSTICS)
    controls = Controls(plan.settings.teleop, by_hand=plan.by_hand)
    with closing(controls), closing(new_crew()) as crew:
        vehicle = new_vehicle or partial(build_stage, CLOCK_OWNER, plan)
        crew.vehicle.connect(Build(vehicle, plan.settings, crew.through_pipe(watched), plan.clock))
        plan = fitted(plan, crew.vehicle.outputs)
        plan.save()
        if plan.task == "watch":
            watched += (topics.LANDING_STATUS,)
        crew.start(plan, watched)
        with closing(Listener(controls, plan.clock, crew.vehicle.deliver)) as listener:
            flight = _Flight(plan, crew, controls.scripted, start_at_once)
            for _ in _ticks(plan.clock):
                if crew.signalled:
                    stop.set()
                now, messages = flight.tick(listener.heard(), stop)
                for message in messages:
                    if message.topic in watched:
                        watch(now, message)
                if flight.is_over(now, messages):
                    break
    return plan


def _ticks(clock: Clock) -> Iterator[None]:
    """Ten a second. Time that was lost is not made up for."""
    due = clock()
    while True:
        yield
        due = max(due + TICK_S, clock())
        time.sleep(max(due - clock(), 0))


class _Flight:
    def __init__(self, plan: FlightPlan, crew: Crew, scripted: bool, start_at_once: bool) -> None:
        self._plan, self._crew, self._scripted = plan, crew, scripted
        self._start = topics.VEHICLE_TAKEOFF if plan.by_hand else topics.START
        self._has_mission = plan.task == "fly"
        self._ending = Ending()
        self._vehicle = self._mission = Status(-math.inf, "waiting")
        self._sensed_at = plan.clock()
        self._start_asked_at = self._sensed_at if start_at_once else math.inf
        self._stop_asked_at = math.inf
        self._has_flown = False

    def tick(self, heard: list[Message], stop: Stop) -> tuple[float, list[Message]]:
        """`heard` is from the keys and sticks, and has reached the vehicle already."""
        sensed = self._crew.vehicle.sense()
        now = sensed.now if sensed else self._plan.clock()
        for message in heard:
            if message.topic is self._start and self._scripted and not self._has_flown:
                self._start_asked_at = now
            if message.topic.kind is not Request or message.topic not in self._crew.vehicle.inputs:
                self._crew.deliver(message)
        if stop.request:
            self._stop_asked_at = min(self._stop_asked_at, now)
            self._ask(stop.request if self._mission_is_alive(now) else topics.VEHICLE_LAND, now)
        elif self._start_asked_at <= now and not self._has_flown:
            self._insist(now)
        return now, self._crew.tick(now, sensed)

    def is_over(self, now: float, messages: list[Message]) -> bool:
        sent = dict(messages)
        self._vehicle = vehicle = sent.get(topics.VEHICLE_STATUS, self._vehicle)
        self._mission = sent.get(topics.MISSION_STATE, self._mission)
        self._has_flown |= vehicle.state in AIRBORNE
        if topics.ODOMETRY in sent or topics.ODOMETRY not in self._crew.vehicle.outputs:
            self._sensed_at = now
        if now - self._sensed_at > OUT_OF_REACH_S or self._crew.vehicle.process.poll() is not None:
            log.warning("the vehicle is out of reach: its own failsafe must bring it down")
            return True
        theirs = self._plan.by_hand or vehicle.detail == topics.PILOTED
        if theirs and vehicle.state == "flying" and now - self._stop_asked_at > PILOT_KEEPS_S:
            return True
        if self._has_mission:
            return self._ending.reached(messages)
        done = self._has_flown or self._stop_asked_at <= now or vehicle.state == "crashed"
        return done and vehicle.state not in AIRBORNE

    def _mission_is_alive(self, now: float) -> bool:
        waiting_for_it = self._has_mission and not self._has_flown
        return waiting_for_it or now - self._mission.stamp < PILOT_KEEPS_S

    def _insist(self, now: float) -> None:
        """A script cannot see when the vehicle is ready, nor ask a second time."""
        if self._plan.by_hand:
            waiting, objection = True, self._vehicle.detail
        else:
            waiting, objection = self._mission.state == "waiting", self._mission.detail
        if waiting and objection and now - self._start_asked_at > SCRIPTED_START_S:
            raise NotFlownError(objection)
        if waiting:
            self._ask(self._start, now)

    def _ask(self, topic: topics.Topic[Request], now: float) -> None:
        to = self._crew.vehicle if topic in self._crew.vehicle.inputs else self._crew
        to.deliver(Message(topic, Request(now)))
