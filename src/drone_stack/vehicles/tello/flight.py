"""Taking off, landing and sticks. Replies are late, lost and unnamed, so the state decides."""

import math
import threading
from collections.abc import Callable

from drone_stack.vehicles.tello.state import State

Sticks = tuple[int, int, int, int]  # right, forward, up, clockwise; -100 to 100
CENTRED: Sticks = (0, 0, 0, 0)

STICKS_LAST_S = 0.5
CENTRING_S = 1.0  # centred sticks are repeated so long. Silence follows, and lands it after 15 s
REPEAT_S = 0.1  # it ignores a command that follows another closely
LAND_PERIOD_S = 0.5
LIFT_OFF_S = 3.0  # from `takeoff`; a real one took 1 s
CLIMB_S = 3.0  # from lift-off to a hover
REFUSAL_LASTS_S = 5.0
MOTOR_TICK_S, MOTOR_TICK_STATES = 1.6, 12  # motor time counts seconds; states may come in bursts
TOUCHDOWN_S = 1.0
OVERTURNED_RAD = math.radians(70)


class Motors:
    """They turn for as long as the motor time goes on rising."""

    def __init__(self) -> None:
        self.turning = False
        self._seconds = math.inf
        self._rose_at, self._states_since = -math.inf, 0

    def hear(self, state: State) -> None:
        self._states_since += 1
        if state.motor_s > self._seconds:
            self.turning, self._rose_at, self._states_since = True, state.stamp, 0
        elif state.stamp - self._rose_at > MOTOR_TICK_S and self._states_since > MOTOR_TICK_STATES:
            self.turning = False
        self._seconds = state.motor_s


class Flight:
    """`centre_stale_sticks` may come from another thread than the other calls."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self.state: State | None = None
        self.aloft = False
        self.answered = False  # the last `takeoff`, with the `ok` that ends it
        self._climbing = self._landing = self._cut = self._crashed = False
        self._refusal, self._refused_at = "", -math.inf
        self._takeoff_at = self._lifted_at = self._clear_at = -math.inf
        self._motors = Motors()
        self._land_at = math.inf
        self._sticks_lock = threading.Lock()
        self._moved_at = self._sticks_sent_at = -math.inf

    @property
    def status(self) -> str:
        if self._crashed:
            return "crashed"
        if not self.aloft:
            return "landed"
        if self._landing:
            return "landing"
        return "taking_off" if self._climbing else "flying"

    def may_be_aloft(self, now: float) -> bool:
        spinning_up = self._climbing and self._motors.turning
        return self.aloft or spinning_up or now - self._takeoff_at < LIFT_OFF_S

    def refusal(self, now: float) -> str:
        """Its answer to a recent `takeoff` that it did not obey."""
        return self._refusal if not self.aloft and now - self._refused_at < REFUSAL_LASTS_S else ""

    def takeoff(self, now: float) -> None:
        """Sent once. Only a new request, after this one has come to nothing, sends it again."""
        if not (self._cut or self.may_be_aloft(now)):
            self._takeoff_at, self._landing, self._land_at = now, False, math.inf
            self._climbing, self.answered, self._crashed = True, False, False
            self._send("takeoff")

    def move(self, now: float, sticks: Sticks) -> None:
        if self.status == "flying":
            with self._sticks_lock:
                self._moved_at = now
                self._send_sticks(now, sticks)

    def move_by(self, command: str) -> None:
        """One of its own manoeuvres, which sticks would disturb."""
        with self._sticks_lock:
            self._moved_at = -math.inf
            self._send(command)

    def land(self, now: float) -> None:
        if not (self._landing or self._cut):
            self._landing = True
            self._prepare_landing(now)

    def break_off(self) -> None:
        self._landing, self._land_at, self._climbing = False, math.inf, False

    def cut_motors(self, now: float) -> None:
        self._send("emergency")
        self._crashed |= self.may_be_aloft(now)
        self._cut = True

    def centre(self, now: float) -> None:
        with self._sticks_lock:
            self._send_sticks(now, CENTRED)

    def centre_stale_sticks(self, now: float) -> None:
        """The Tello holds its last sticks, so this guards against a caller that hangs."""
        with self._sticks_lock:
            stale = 0 < now - self._moved_at - STICKS_LAST_S < CENTRING_S
            if stale and now - self._sticks_sent_at >= REPEAT_S and not self._landing:
                self._send_sticks(now, CENTRED)

    def tick(self, now: float) -> None:
        """Repeats what has not yet had its effect, and keeps a hover alive."""
        if not self.may_be_aloft(now):
            return
        if self._cut:
            self._send("emergency")
        elif not self._landing:
            if self.status == "flying" and now - self._sticks_sent_at > CENTRING_S:
                self.centre(now)
        elif now >= self._land_at:
            self._land_at = math.inf
            self._send("land")
        elif now - self._sticks_sent_at >= LAND_PERIOD_S:
            self._prepare_landing(now)

    def hear_reply(self, stamp: float, reply: str) -> None:
        if reply.lower() == "ok":
            if self.aloft:
                self._climbing, self.answered = False, True
        elif "error" in reply.lower() and self.may_be_aloft(stamp) and not self._landing:
            self._refusal, self._refused_at = reply, stamp

    def hear_state(self, state: State) -> None:
        self.state, now, motors = state, state.stamp, self._motors
        was_turning = motors.turning
        motors.hear(state)
        if not state.grounded:
            self._clear_at = now
        resting = now - self._clear_at >= TOUCHDOWN_S
        if not self.aloft:
            # Height alone is not flight: someone may be carrying it.
            if not state.grounded and (motors.turning or self.may_be_aloft(now)):
                self.aloft, self._lifted_at = True, now
        elif (was_turning and not motors.turning) or (
            resting and (self._landing or not motors.turning)
        ):
            self.aloft = False
            self._crashed |= max(abs(state.roll), abs(state.pitch)) > OVERTURNED_RAD
        elif now - self._lifted_at > CLIMB_S:
            self._climbing = False

    def _prepare_landing(self, now: float) -> None:
        self.centre(now)
        self._land_at = now + REPEAT_S / 2  # at the next tick

    def _send_sticks(self, now: float, sticks: Sticks) -> None:
        # Not djitellopy's send_rc_control, which drops a call within 1 ms of the last, even a stop.
        self._sticks_sent_at = now
        self._send("rc {} {} {} {}".format(*sticks))
