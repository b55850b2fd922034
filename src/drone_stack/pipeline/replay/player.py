"""A recording as the ticks of a flight."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from drone_stack.core import topics
from drone_stack.core.data import Frame, Request
from drone_stack.core.stage import TICK_S, Message, tick_time
from drone_stack.core.topics import Topic
from drone_stack.recordings.recording import Recording, Wanted

SENSED: tuple[Topic[Any], ...] = (
    *(topics.FRONT_IMAGE, topics.FRONT_INFO, topics.DOWN_IMAGE, topics.DOWN_INFO),
    *(topics.IMU, topics.ODOMETRY, topics.RANGE, topics.BATTERY, topics.VEHICLE_STATUS),
)
FOR_SCORING = (topics.TRUE_ODOMETRY, topics.TRUE_CONTACT, topics.COMMAND, topics.TELEOP_COMMAND)
TIMED = (topics.FRONT_IMAGE, topics.DOWN_IMAGE, topics.IMU, topics.ODOMETRY)
OTHER_CLOCK_S = 1.0  # a stamp this far from its arrival is not late, but from another clock
LONGEST_SILENCE = 300  # ticks that are played of a gap; every watchdog has fired by then


@dataclass
class Tick:
    now: float
    recorded: list[Message] = field(default_factory=list)  # what arrived in the recording
    frames: dict[Topic[Any], int] = field(default_factory=dict)  # each camera's newest, by index
    given: list[Message] = field(default_factory=list)  # what the stages get
    sent: list[Message] = field(default_factory=list)  # and their answers


def tick_of(time: float) -> int:
    """The first tick at or after `time`, allowing for the rounding of times since 1970."""
    return math.ceil(time / TICK_S - 1e-3)


class _FramePerTick(Wanted):
    """Stages fly on one frame a tick, so the others are counted but never decoded."""

    def __init__(self, wanted: Iterable[Topic[Any]], due: Callable[[float], float]) -> None:
        super().__init__(set(wanted))
        self.counts: Counter[Topic[Any]] = Counter()
        self._due = due
        self._taken_at: dict[Topic[Any], float] = {}

    def takes(self, topic: Topic[Any], arrival: float) -> bool:
        if topic.kind is Frame:
            self.counts[topic] += 1
            last = self._taken_at.get(topic)
            # Our recorder logs a tick's frames at one time, and the flight used the last of them.
            if last is not None and last != arrival and self._due(last) == self._due(arrival):
                return False
            self._taken_at[topic] = arrival
        return topic in self.topics


class Player:
    def __init__(self, recording: Recording, played: Iterable[Topic[Any]]) -> None:
        self._recording = recording
        self._offset_s = _clock_offset_s(recording)
        self._wanted = _FramePerTick(played, self._due)
        self.frame_counts = self._wanted.counts  # of those read so far, played or not

    def __iter__(self) -> Iterator[Tick]:
        states: list[Message] = []
        for tick in self._arrivals():
            # The mission steps last, so in flight the others heard of its state a tick later.
            tick.given, states = states, []
            for topic, datum in tick.recorded:
                if topic in SENSED:
                    tick.given.append(Message(topic, datum))
                elif topic is topics.MISSION_STATE:
                    states.append(Message(topic, datum))
                elif topic is topics.MISSION_REQUEST and datum.state in topics.MISSION_REQUESTS:
                    tick.given.append(
                        Message(topics.MISSION_REQUESTS[datum.state], Request(tick.now))
                    )
            yield tick

    def _due(self, arrival: float) -> float:
        """The time of a message's tick. A flight of ours keeps its own, uneven in real time."""
        if self._recording.in_ticks and topics.VEHICLE_STATUS in self._recording.topics:
            return arrival
        return tick_time(tick_of(arrival - self._offset_s))

    def _arrivals(self) -> Iterator[Tick]:
        tick, unchecked = None, set(TIMED)
        for arrival, message in self._recording.select(self._wanted):
            topic, due = message.topic, self._due(arrival)
            if tick is None or due > tick.now:
                if tick is not None:
                    yield tick
                    silence = range(1, min(round((due - tick.now) / TICK_S), LONGEST_SILENCE))
                    yield from (Tick(round(tick.now + tick_time(n), 6)) for n in silence)
                tick = Tick(due)
            tick.recorded.append(message)
            if topic.kind is Frame:
                tick.frames[topic] = self.frame_counts[topic] - 1
            if topic in unchecked:
                unchecked.remove(topic)
                if abs(gap_s := tick.now - message.datum.stamp) > OTHER_CLOCK_S + TICK_S:
                    self._recording.note(
                        f"the stamps of {topic.name} are {-gap_s:+.1f} s off the replay's clock, "
                        "so the stages cannot match it with the other sensors"
                    )
        if tick is not None:
            yield tick


def _clock_offset_s(recording: Recording) -> float:
    """Converted bags are often logged long after their stamps: then the stamps' clock is used."""
    if topics.VEHICLE_STATUS in recording.topics:  # a flight of ours, which saw them as they are
        return 0.0
    camera = recording.camera if recording.camera in recording.topics else topics.DOWN_IMAGE
    arrival, (_, frame) = next(recording.messages([camera]), (0.0, (camera, None)))
    if frame is None or abs(arrival - frame.stamp) <= OTHER_CLOCK_S:
        return 0.0
    recording.note("its log times are far from its stamps, so it is played on the camera's clock")
    return float(arrival - frame.stamp)
