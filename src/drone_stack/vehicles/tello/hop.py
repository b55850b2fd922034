"""The calibration flight: a few steady sticks, and a log of what came of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array
from drone_stack.vehicles.tello.flight import CENTRED, LIFT_OFF_S, Sticks
from drone_stack.vehicles.tello.session import Session
from drone_stack.vehicles.tello.state import State

THROW = 50
LEG_S, REST_S = 1.8, 1.0
YARDSTICK_CM = 100
TAKEOFF_S, MOVE_S = 10.0, 8.0  # a real one took 8.7 s to take off, and 2.3 s for 50 cm
GLIMPSE_WIDTH = 160
HEIGHT_M, THROW_PER_M, MOST_TRIM = 1.0, 50, 25  # left to itself, a Tello creeps up or down

LEFT_TURN, RIGHT_TURN = (0, 0, 0, -THROW), (0, 0, 0, THROW)
FORWARD, BACK = (0, THROW, 0, 0), (0, -THROW, 0, 0)
RIGHT, LEFT = (THROW, 0, 0, 0), (-THROW, 0, 0, 0)
UP, DOWN = (0, 0, THROW, 0), (0, 0, -THROW, 0)


class Leg(NamedTuple):
    sticks: Sticks
    start: float
    end: float


@dataclass
class Log:
    states: list[State] = field(default_factory=list)
    glimpses: list[tuple[float, Array]] = field(default_factory=list)  # arrival, grey picture
    legs: list[Leg] = field(default_factory=list)
    yardstick: tuple[float, float] = (0.0, 0.0)  # between these times it flew YARDSTICK_CM


class Hop:
    def __init__(
        self, session: Session, unfitness: Callable[[], str], say: Callable[[str], None]
    ) -> None:
        self._session, self._flight, self._clock = session, session.flight, session.clock
        self._unfitness, self._say = unfitness, say
        self._log, self._holds_height = Log(), True

    def fly(self) -> Log:
        """Lands whatever happens. Only legs on two headings tell the two frames apart."""
        try:
            self._take_off()
            self._say("measuring its speeds")
            self._fly_yardstick()
            self._fly_legs(BACK)
            self._say("turning, to time the video")
            self._fly_legs(RIGHT_TURN, LEFT_TURN, RIGHT_TURN, looking=True)
            self._say("trying each stick")
            self._fly_legs(FORWARD, BACK, RIGHT, LEFT)
            self._holds_height = False
            self._spend(REST_S, CENTRED)
            self._fly_legs(UP, DOWN)
            self._spend(REST_S, CENTRED)
        finally:
            self._session.land()
        return self._log

    def _take_off(self) -> None:
        if self._flight.aloft:
            raise DroneStackError("the Tello is in the air: calibrate it from the ground")
        self._flight.takeoff(self._clock())
        self._spend(LIFT_OFF_S, done=lambda: self._flight.aloft)
        self._spend(TAKEOFF_S, done=lambda: self._flight.answered or not self._flight.aloft)
        self._spend(REST_S, CENTRED)

    def _fly_yardstick(self) -> None:
        """Its speeds read low, but it measures a commanded distance well."""
        start, replies = self._clock(), self._session.replies
        replies.clear()
        self._flight.move_by(f"forward {YARDSTICK_CM}")
        self._spend(MOVE_S, done=lambda: replies)
        if replies and replies[0].lower() != "ok":
            raise DroneStackError(f"the Tello answered forward with '{replies[0]}': try more light")
        self._spend(REST_S, CENTRED)
        self._log.yardstick = (start, self._clock())

    def _fly_legs(self, *legs: Sticks, looking: bool = False) -> None:
        for sticks in legs:
            start = self._clock()
            self._spend(LEG_S, sticks, looking=looking)
            self._log.legs.append(Leg(sticks, start, self._clock()))
            self._spend(REST_S, CENTRED, looking=looking)

    def _trimmed(self, sticks: Sticks) -> Sticks:
        if not (self._holds_height and self._flight.state):
            return sticks
        trim = THROW_PER_M * (HEIGHT_M - self._flight.state.range_m)
        return sticks[0], sticks[1], round(min(max(trim, -MOST_TRIM), MOST_TRIM)), sticks[3]

    def _spend(
        self,
        seconds: float,
        sticks: Sticks | None = None,
        done: Callable[[], object] = lambda: False,
        looking: bool = False,
    ) -> None:
        session, video, deadline = (
            self._session,
            self._session.cameras.video,
            self._clock() + seconds,
        )
        while self._clock() < deadline and not done():
            if sticks is not None:
                if self._flight.status != "flying":
                    raise DroneStackError("the Tello is not flying: calibrate it again")
                self._flight.move(self._clock(), self._trimmed(sticks))
            session.radio.wait()
            self._log.states += session.read()
            if unfit := self._unfitness():
                raise DroneStackError(unfit)
            if (picture := video.take()) and looking:
                grey = cv2.cvtColor(video.pixels(picture.frame, GLIMPSE_WIDTH), cv2.COLOR_RGB2GRAY)
                self._log.glimpses.append((picture.arrived, grey))
