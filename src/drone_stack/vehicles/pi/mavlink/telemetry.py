"""What an autopilot has said, in our frames and on our clock."""

import math
import struct
from collections import Counter, deque
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core import topics
from drone_stack.core.data import Battery, Imu, Odometry, Range
from drone_stack.core.geometry import FLIP, GRAVITY, Array, heading, rotation
from drone_stack.core.stage import Message
from drone_stack.vehicles.pi.mavlink.firmware import Firmware

SILENT_S = 1.5
PAIRED_S = 0.25  # two messages further apart are not of one moment
CLOCK_DRIFT = 1e-3  # at most, between the autopilot's clock and ours
UNHEARD = -1  # the mode, before the first heartbeat
KEPT = 200  # data, for a reader that is late
GROUND_STATION = 255  # the system id that they all take
BAD_SIGNAL = 1  # DISTANCE_SENSOR.signal_quality; 0 means unknown
# Both firmwares use these bits. Constant-position mode tells nothing: PX4 sets it at rest.
HAS_VELOCITY = mavlink.ESTIMATOR_VELOCITY_HORIZ
HAS_POSITION = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS


class BootClock:
    """Turns the autopilot's time since boot into ours, by the message that came quickest."""

    def __init__(self) -> None:
        self._offset_s, self._last_s = math.inf, 0.0

    def stamp(self, boot_ms: int, arrival: float) -> float:
        boot_s = boot_ms / 1000
        if boot_s < self._last_s - SILENT_S:  # it was restarted
            self._offset_s, self._last_s = math.inf, boot_s
        slack = CLOCK_DRIFT * max(boot_s - self._last_s, 0)
        self._offset_s = min(self._offset_s + slack, arrival - boot_s)
        self._last_s = max(self._last_s, boot_s)
        return round(boot_s + self._offset_s, 6)


class Telemetry:
    def __init__(self, firmware: Firmware) -> None:
        self.firmware = firmware
        self.data: deque[Message] = deque(maxlen=KEPT)
        self.counts: Counter[str] = Counter()  # by message, for whoever checks the rates
        self.armed, self.mode = False, UNHEARD
        self.critical = False  # a failsafe's cause holds, even one that only warns
        self.in_failsafe = False  # one took it out of our mode, and no pilot has taken it since
        self.landed_state = mavlink.MAV_LANDED_STATE_UNDEFINED
        self.odometry: Odometry | None = None
        self.parameters: dict[str, float] = {}
        self.results: dict[int, int] = {}  # each command's last MAV_RESULT
        self.warning = ""  # the last that it put in words
        self.knows_charge = False
        self._heard: dict[str, float] = {}
        self._clock = BootClock()
        self._estimator_flags = 0
        self._attitude: tuple[float, Array] | None = None  # in north-west-up
        self._acceleration = np.zeros(3)
        self._start: tuple[Array, Array] | None = None  # position, and odom_from_north

    @property
    def airborne(self) -> bool:
        return self.armed and self.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND

    @property
    def watched_id(self) -> int | None:
        """The system id whose silence sets its failsafe off, where it goes by one."""
        values = (self.parameters.get(name, 0) for name in self.firmware.watched_id)
        return next((int(value) for value in values if 0 < value < GROUND_STATION), None)

    def hears(self, message: str, now: float, within_s: float = SILENT_S) -> bool:
        return now - self._heard.get(message, -math.inf) <= within_s

    def knows_velocity(self, now: float) -> bool:
        flags = self._estimator_flags if self.hears(self.firmware.estimator, now) else 0
        return bool(flags & HAS_VELOCITY and flags & HAS_POSITION)

    def take_in(self, message: Any, now: float) -> None:
        kind = message.get_type()
        self._heard[kind] = now
        self.counts[kind] += 1
        match kind:
            case "HEARTBEAT":
                self._take_heartbeat(message)
            case "EXTENDED_SYS_STATE":
                self.landed_state = message.landed_state
            case self.firmware.estimator:
                self._estimator_flags = message.flags
            case "SCALED_IMU":
                milli_g = (message.xacc, message.yacc, message.zacc)
                self._acceleration = FLIP * milli_g * GRAVITY / 1000
            case "ATTITUDE":
                self._take_attitude(message, now)
            case "LOCAL_POSITION_NED":
                self._take_position(message, now)
            case "DISTANCE_SENSOR":
                self._take_range(message, now)
            case "SYS_STATUS":
                self.knows_charge = 0 <= message.battery_remaining <= 100
                if self.knows_charge:
                    charge = Battery(now, message.battery_remaining / 100)
                    self.data.append(Message(topics.BATTERY, charge))
            case "PARAM_VALUE":
                self.parameters[message.param_id] = self._parameter(message)
            case "COMMAND_ACK":
                self.results[message.command] = message.result
            case "STATUSTEXT" if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self.warning = "".join(filter(str.isprintable, message.text)).strip()

    def _take_heartbeat(self, message: Any) -> None:
        """A failsafe's mode stays when its cause passes, and its cause when a pilot takes over."""
        was_ours = self.mode in (UNHEARD, self.firmware.guided.reported)
        self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        self.mode = message.custom_mode
        self.critical = message.system_status == mavlink.MAV_STATE_CRITICAL
        self.in_failsafe |= was_ours and self.critical
        self.in_failsafe &= self.armed and self.mode in self.firmware.failsafe_modes

    def _parameter(self, message: Any) -> float:
        if self.firmware.packs_integers and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            return float(struct.unpack("<i", struct.pack("<f", message.param_value))[0])
        return float(message.param_value)

    def _take_attitude(self, message: Any, now: float) -> None:
        angles = FLIP * (message.roll, message.pitch, message.yaw)
        rates = FLIP * (message.rollspeed, message.pitchspeed, message.yawspeed)
        if not math.isfinite(angles.sum() + rates.sum()):
            return
        stamp, attitude = self._clock.stamp(message.time_boot_ms, now), rotation(*angles)
        self._attitude = stamp, attitude
        if self.hears("SCALED_IMU", now, PAIRED_S):
            odom_from_north = self._start[1] if self._start else rotation(yaw=-angles[2])
            imu = Imu(stamp, odom_from_north @ attitude, rates, self._acceleration)
            self.data.append(Message(topics.IMU, imu))

    def _take_position(self, message: Any, now: float) -> None:
        position = FLIP * (message.x, message.y, message.z)
        velocity = FLIP * (message.vx, message.vy, message.vz)
        sound = self.knows_velocity(now) and math.isfinite(position.sum() + velocity.sum())
        if not (sound and self._attitude and self.hears("EXTENDED_SYS_STATE", now)):
            return
        stamp, (turned_at, attitude) = self._clock.stamp(message.time_boot_ms, now), self._attitude
        if abs(stamp - turned_at) > PAIRED_S:
            return
        if self._start is None:  # in the air, the autopilot's own zero is nearer to the ground
            self._start = position * (1, 1, not self.airborne), rotation(yaw=-heading(attitude))
        origin, turn = self._start
        self.odometry = Odometry(
            stamp, turn @ (position - origin), turn @ attitude, velocity @ attitude
        )
        self.data.append(Message(topics.ODOMETRY, self.odometry))

    def _take_range(self, message: Any, now: float) -> None:
        if message.orientation != mavlink.MAV_SENSOR_ROTATION_PITCH_270:
            return
        beyond = message.current_distance >= message.max_distance
        sound = message.current_distance >= message.min_distance
        if beyond or (sound and message.signal_quality != BAD_SIGNAL):
            distance_m = math.inf if beyond else message.current_distance / 100
            stamp = self._clock.stamp(message.time_boot_ms, now)
            self.data.append(Message(topics.RANGE, Range(stamp, distance_m)))
