"""The conversation with one Tello: the greeting, what it has said since, and the farewell."""

from collections import deque
from collections.abc import Callable

from drone_stack.core.clock import Clock
from drone_stack.core.errors import DroneStackError
from drone_stack.vehicles.contract import CONNECT_S
from drone_stack.vehicles.tello.cameras import Cameras
from drone_stack.vehicles.tello.flight import MOTOR_TICK_S, REPEAT_S, Flight
from drone_stack.vehicles.tello.radio import JOIN_WIFI, Listeners, Radio
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.state import State, parse_state

ANSWER_S = 2.0
ASK_AGAIN_S = 0.4
SILENT_S = 1.0  # ten states in a row
LANDING_S = 15.0
MAX_UNREAD = 100


class Session:
    def __init__(self, radio: Radio, cameras: Cameras, clock: Clock) -> None:
        self.radio, self.cameras, self.clock = radio, cameras, clock
        self.flight = Flight(radio.send)
        self.flight.centre(clock())  # first of all: a process that died left its sticks held
        self.replies: deque[str] = deque(maxlen=MAX_UNREAD)
        self.unreadable = 0
        self._unread: deque[tuple[float, str, bool]] = deque(maxlen=MAX_UNREAD)
        self._greeted_at = clock()
        radio.listen(
            Listeners(
                reply=lambda stamp, data: self._unread.append((stamp, _text(data), True)),
                state=lambda stamp, data: self._unread.append((stamp, _text(data), False)),
                video=cameras.video.hear,
                beat=self.flight.centre_stale_sticks,
            )
        )

    def greet(self, settings: TelloSettings) -> None:
        """Returns early for a Tello in the air, which needs landing more than it needs video."""
        flight, name, deadline = self.flight, self.radio.name, self.clock() + CONNECT_S
        if not self._ask("command", lambda: self.replies or flight.state):
            raise DroneStackError(f"{name} does not answer: {JOIN_WIFI}")
        if not self._ask("command", lambda: flight.state):
            raise DroneStackError(_unheard(name, "state", settings.state_port))
        self.wait(MOTOR_TICK_S, lambda: flight.aloft or (flight.state and flight.state.grounded))
        if flight.aloft:
            return
        # Replies keep their order, so none of the earlier `ok`s can follow this number.
        self._ask("battery?", lambda: self.replies and self.replies[-1].isdigit())
        self._ask("downvision 0", lambda: self.replies and not self.replies[-1].isdigit())
        self.cameras.has_down = "ok" in map(str.lower, self.replies)
        decoder = self.cameras.video.decoder
        if not self._ask("streamon", lambda: decoder.frames, deadline):
            raise DroneStackError(_unheard(name, "video", settings.video_port))

    def silent(self, now: float) -> bool:
        return self.flight.state is None or now - self.flight.state.stamp > SILENT_S

    def read(self) -> list[State]:
        """Takes in all that has arrived, and gives the states."""
        states = []
        while self._unread:
            stamp, text, is_reply = self._unread.popleft()
            if is_reply and text:
                self.replies.append(text)
                self.flight.hear_reply(stamp, text)
            elif state := parse_state(stamp, text):
                states.append(state)
                self.flight.hear_state(state)
            else:
                self.unreadable += 1
        return states

    def keep_up(self, now: float) -> None:
        """Once a tick."""
        self.flight.tick(now)
        if self.flight.may_be_aloft(now) and self.flight.status != "flying":  # it is busy
            return
        if not self.silent(now):
            self.cameras.keep_streaming(now, self.radio.send)
        elif now - self._greeted_at > SILENT_S and not self.flight.may_be_aloft(now):
            self._greeted_at = now
            self.radio.send("command")  # it may have been given a new battery

    def wait(self, seconds: float, done: Callable[[], object] = lambda: False) -> bool:
        """Whether `done` came true in time."""
        deadline = self.clock() + seconds
        while not done() and self.clock() < deadline:
            self.radio.wait()
            self.read()
            self.flight.tick(self.clock())
        return bool(done())

    def land(self) -> None:
        """Waits for it, and also for a take-off that was asked for but has not yet shown."""
        if self.flight.may_be_aloft(self.clock()):
            self.flight.land(self.clock())
            self.wait(LANDING_S, lambda: not self.flight.may_be_aloft(self.clock()))

    def close(self) -> None:
        try:
            self.land()
            self.radio.send("streamoff")
        finally:
            self.radio.close()

    def _ask(self, command: str, done: Callable[[], object], deadline: float | None = None) -> bool:
        self.replies.clear()
        deadline = deadline or self.clock() + ANSWER_S
        while not done() and self.clock() < deadline:
            self.wait(REPEAT_S)
            self.radio.send(command)
            self.wait(ASK_AGAIN_S, done)
            if self.flight.state is None or not self.flight.state.grounded:
                self.flight.centre(self.clock())  # the first may have been lost
        return bool(done())


def _text(datagram: bytes) -> str:
    """Empty for anything but text: a Tello also sends scraps of its app's binary protocol."""
    text = datagram.decode("latin-1").strip(" \r\n\0")
    return text if text.isascii() and text.isprintable() else ""


def _unheard(name: str, what: str, port: int) -> str:
    return (
        f"{name} answers, but no {what} arrives on the {what} port, UDP {port}: "
        "open that port in this computer's firewall"
    )
