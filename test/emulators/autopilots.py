"""PX4 and ArduPilot as MAVLink shows them, each with its traps, flying the simulator's drone."""

import math
import random
import socket
import struct
from contextlib import suppress

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.geometry import euler_angles, rotation

SYSTEM, COMPONENT = 7, 1
BOOTED_S = 83.0
ACCEPTED, REJECTED, UNSUPPORTED, FAILED = 0, 1, 3, 4
# The estimator's frame is not the start pose's.
NORTH_FROM_START, START = rotation(yaw=2.0), np.array([4.0, -3.0, 0.2])
AIDED, UNAIDED, CONSTANT_POSITION = 0b1_0110_1111, 0b1010_0101, 128
DOWN, AHEAD = 25, 0
DISARM_AFTER_S = 2.0
STANDBY, ACTIVE, CRITICAL = 3, 4, 5


def flipped(vector):
    """Between forward-left-up and forward-right-down."""
    return vector[0], -vector[1], -vector[2]


class Autopilot:
    """It answers whoever has spoken to it. Its public attributes are there to be upset."""

    def __init__(self, drone):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.address = f"udpout:127.0.0.1:{self.socket.getsockname()[1]}"
        self.parameters, self.mode, self.armed = dict(self.PARAMETERS), self.PILOT_MODE, False
        self.kind, self.aided, self.battery_monitor = mavlink.MAV_TYPE_QUADROTOR, True, True
        self.loss, self.deaf, self.mute = 0.0, False, False
        self.refused = []  # commands
        self.critical = False  # a failsafe's cause holds
        self.other_id = 255  # of another device whose heartbeats it passes on
        self.greeted_by = None  # the system id of the last heartbeat that it was sent
        self.spool_up_s = 0.0  # from arming until it can lift
        self.sticks = np.zeros(3)  # the pilot's, in the level frame
        self.commands, self.modes, self.setpoints, self.bad_setpoints = [], [], 0, 0
        self._drone, self._peers, self._random = drone, set(), random.Random(0)
        self._mav = mavlink.MAVLink(self, SYSTEM, COMPONENT)
        self._mav.robust_parsing = True
        self._periods, self._due = dict(self.PERIODS), {}
        self._requested = []
        self._now = self._height = self._landed_at = self._armed_at = 0.0
        self._setpoint = Command(-math.inf)

    def write(self, packet):
        if not self.mute and self._random.random() >= self.loss:
            for peer in self._peers:
                self.socket.sendto(packet, peer)

    def step(self, now, messages):
        self._now, sensed = now, dict(messages)
        self._height = sensed[topics.ODOMETRY].position[2]
        with suppress(BlockingIOError):
            while True:
                packet, peer = self.socket.recvfrom(2048)
                self._peers.add(peer)
                if not self.deaf and self._random.random() >= self.loss:
                    for message in self._mav.parse_buffer(packet) or ():
                        self._handle(message)
        self._fly()
        while self._requested:
            self._report(mavlink.mavlink_map[self._requested.pop()].msgname, sensed)
        for number, period in self._periods.items():
            if now >= self._due.get(number, 0) - 1e-6:
                self._due[number] = now + period
                self._report(mavlink.mavlink_map[number].msgname, sensed)

    def arm(self):
        self.armed, self._landed_at = self.aided, self._now + 4 * DISARM_AFTER_S
        self._armed_at = self._now

    def run_flat(self):
        """The battery's failsafe, set to return."""
        self.critical = True
        self.switch("RTL")

    def flip_switch(self, mode):
        """On the pilot's radio. The mode's own conditions hold for it too."""
        if self._may_enter(mode):
            self.switch(mode)

    def switch(self, mode):
        if mode != self.mode:
            self.mode = mode
            self.modes.append(mode)

    def _handle(self, message):
        kind = message.get_type()
        if kind == "HEARTBEAT":
            self.greeted_by = message.get_srcSystem()
            self._greet(self.greeted_by)
        elif getattr(message, "target_system", None) not in (0, SYSTEM):
            return
        elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            value = self.parameters[message.param_id]
            stored = mavlink.MAV_PARAM_TYPE_INT32
            if isinstance(value, float):
                stored = mavlink.MAV_PARAM_TYPE_REAL32
            self._mav.param_value_send(message.param_id.encode(), self._packed(value), stored, 9, 0)
        elif kind == "COMMAND_LONG":
            values = [getattr(message, f"param{index}") for index in range(1, 8)]
            self._mav.command_ack_send(message.command, self._command(message.command, values))
        elif kind == "SET_POSITION_TARGET_LOCAL_NED":
            velocity = np.array(flipped((message.vx, message.vy, message.vz)))
            setpoint = Command(self._now, velocity, -message.yaw_rate)
            self.setpoints += 1
            if setpoint.finite and (message.coordinate_frame, message.type_mask) == (8, 1479):
                self._take_setpoint(setpoint)
            else:
                self.bad_setpoints += 1

    def _command(self, number, values):
        if number == 511 and values[0] == 0 and not self.HEARTBEAT_ADJUSTABLE:
            return FAILED
        if number == 512:
            if number in self.refused:
                return FAILED
            self._requested.append(int(values[0]))
            return ACCEPTED
        if number == 511:
            self._periods[int(values[0])] = values[1] / 1e6
            return ACCEPTED
        self.commands.append([number, *values[:3]])
        if number in self.refused:
            self._mav.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, b"Compass not calibrated")
            return REJECTED
        if number == 176:
            mode = self._mode_of(values)
            if not int(values[0]) & 1 or mode is None or not self._may_enter(mode):
                return REJECTED
            self.switch(mode)
        elif number == 400 and values[0] == 1:
            self.arm()
            return ACCEPTED if self.armed else FAILED
        elif number == 400:
            if self._drone.airborne and values[1] != 21196:
                return FAILED
            self.armed = False
            self._drone.cut_motors()
        else:
            return self._take_off(values[6]) if number == 22 else UNSUPPORTED
        return ACCEPTED

    def _fly(self):
        drone = self._drone
        if drone.airborne:
            self._landed_at = self._now
        elif self._now - self._landed_at > DISARM_AFTER_S:
            self.armed = False
        if not self.armed:
            return
        self._watch_link()
        if self.mode == "LAND":
            drone.land()
            return
        wanted = self._wanted() if self.mode == self.GUIDED else Command(self._now, self.sticks)
        spooled = self._now - self._armed_at >= self.spool_up_s
        if drone.mode == "landed" and wanted.velocity[2] > 0.1 and spooled:
            drone.takeoff()
        if drone.mode == "landing" or (drone.mode == "taking_off" and self._height > 0.25):
            drone.break_off()
        drone.command(wanted)

    def _report(self, name, sensed):
        mav, boot_ms = self._mav, round(1000 * (BOOTED_S + self._now))
        odometry, imu = sensed[topics.ODOMETRY], sensed[topics.IMU]
        attitude = NORTH_FROM_START @ odometry.attitude
        if name == "HEARTBEAT":
            other = mavlink.MAVLink(self, self.other_id, 190)
            other.heartbeat_send(mavlink.MAV_TYPE_GCS, 8, 0, 0, ACTIVE)
            self._greet(self.other_id)
            flags, state = 1 + 128 * self.armed, ACTIVE if self.armed else STANDBY
            state = CRITICAL if self.critical else state
            mav.heartbeat_send(self.kind, self.ID, flags, self.MODES[self.mode], state)
        elif name == "SYS_STATUS":
            percent = round(100 * self._drone.charge) if self.battery_monitor else -1
            mav.sys_status_send(0, 0, 0, 200, 15_800, -1, percent, 0, 0, 0, 0, 0, 0)
        elif name == "EXTENDED_SYS_STATE":
            in_air = 4 if self.mode == "LAND" else self._airborne_state()
            mav.extended_sys_state_send(0, in_air if self._drone.airborne else 1)
        elif name == "ATTITUDE":
            angles, rates = flipped(euler_angles(attitude)), flipped(imu.angular_velocity)
            mav.attitude_send(boot_ms, *angles, *rates)
        elif name == "SCALED_IMU":
            milli_g = (round(force / 0.00980665) for force in flipped(imu.acceleration))
            mav.scaled_imu_send(boot_ms, *milli_g, *[0] * 6)
        elif name == "LOCAL_POSITION_NED":
            position = flipped(START + NORTH_FROM_START @ odometry.position)
            mav.local_position_ned_send(boot_ms, *position, *flipped(attitude @ odometry.velocity))
        elif name == "DISTANCE_SENSOR":
            cm = round(100 * np.clip(sensed[topics.RANGE].distance_m, 0, 40))
            mav.distance_sensor_send(boot_ms, 10, 4000, cm, 0, 0, DOWN, 0)
            mav.distance_sensor_send(boot_ms, 10, 4000, 77, 0, 1, AHEAD, 0)
        else:
            self._report_estimator(name, AIDED if self.aided else UNAIDED)


class Px4(Autopilot):
    ID, GUIDED, PILOT_MODE = 12, "OFFBOARD", "POSCTL"
    MODES = {"OFFBOARD": 6 << 16, "POSCTL": 3 << 16} | {
        name: 4 << 16 | sub << 24 for name, sub in (("HOLD", 3), ("RTL", 5), ("LAND", 6))
    }
    HEARTBEAT_ADJUSTABLE = False
    PERIODS = ((0, 1.0), (1, 1.0), (30, 0.1), (32, 1.0), (245, 1.0))
    PARAMETERS = (("COM_OBL_RC_ACT", 4), ("COM_OF_LOSS_T", 1.0), ("COM_LOW_BAT_ACT", 2))
    _streaming_since, _lost_us = math.inf, False

    def _greet(self, system):
        pass

    def _packed(self, value):
        return value if isinstance(value, float) else struct.unpack("f", struct.pack("i", value))[0]

    def _mode_of(self, values):
        custom = int(values[1]) << 16 | int(values[2]) << 24
        return next((name for name, number in self.MODES.items() if number == custom), None)

    def _may_enter(self, mode):
        streaming = self._now - self._setpoint.stamp <= 0.5
        ready = self.aided and streaming and self._now - self._streaming_since >= 1.0
        return mode != "OFFBOARD" or ready

    def _take_setpoint(self, setpoint):
        if self._now - self._setpoint.stamp > 0.5:
            self._streaming_since = self._now
        self._setpoint = setpoint

    def _take_off(self, altitude):
        return FAILED  # it counts from sea level, which is far below

    def _watch_link(self):
        lost = self._now - self._setpoint.stamp > self.parameters["COM_OF_LOSS_T"]
        if self.mode == "OFFBOARD" and lost:
            self._lost_us = self.critical = self.parameters["COM_OBL_RC_ACT"] == 4
            self.switch("LAND" if self._lost_us else "POSCTL")
        elif self._lost_us and self.mode == "LAND" and not lost:  # its cause has passed
            self._lost_us = self.critical = False
            self.switch("OFFBOARD")

    def _wanted(self):
        return self._setpoint

    def _airborne_state(self):
        return 2

    def _report_estimator(self, name, flags):
        if name == "ESTIMATOR_STATUS":
            at_rest = 0 if self._drone.airborne else CONSTANT_POSITION
            self._mav.estimator_status_send(0, flags | at_rest, *[0.1] * 8)


class ArduPilot(Autopilot):
    ID, GUIDED, PILOT_MODE = 3, "GUIDED", "LOITER"
    MODES = {"GUIDED": 4, "LOITER": 5, "RTL": 6, "LAND": 9}  # noqa: RUF012
    HEARTBEAT_ADJUSTABLE = True
    PERIODS = ((0, 1.0),)  # the rest must be asked for
    PARAMETERS = (
        *(("FS_GCS_ENABLE", 5), ("SYSID_MYGCS", 191), ("FS_GCS_TIMEOUT", 5.0)),
        *(("GUID_TIMEOUT", 1.0), ("BATT_FS_LOW_ACT", 1), ("FS_OPTIONS", 16)),
    )
    _greeted_at, _climb_to, _lost_us = math.inf, None, False
    legs_m = 0.0  # what its rangefinder, by which it takes off, reads on the ground

    def switch(self, mode):
        if mode != self.mode:
            self._climb_to, self._setpoint = None, Command(-math.inf)
        super().switch(mode)

    def _greet(self, system):
        if system == self.parameters["SYSID_MYGCS"]:
            self._greeted_at = self._now

    def _packed(self, value):
        return float(value)

    def _mode_of(self, values):
        return next((name for name, number in self.MODES.items() if number == values[1]), None)

    def _may_enter(self, mode):
        return mode != "GUIDED" or self.aided

    def _take_setpoint(self, setpoint):
        if self.mode == "GUIDED":
            self._setpoint, self._climb_to = setpoint, None  # which cancels a take-off

    def _take_off(self, altitude):
        if not self.armed or self.mode != "GUIDED" or self._drone.airborne:
            return FAILED
        self._climb_to = self._height + altitude - self.legs_m
        return ACCEPTED

    def _watch_link(self):
        silent = self._now - self._greeted_at > self.parameters["FS_GCS_TIMEOUT"]
        if silent != self._lost_us:  # when its cause passes, the mode stays
            self._lost_us = self.critical = silent
            if silent and self.mode == "GUIDED" and self.parameters["FS_GCS_ENABLE"] == 5:
                self.switch("LAND")

    def _wanted(self):
        if self._climb_to is not None:
            climb = np.clip(1.5 * (self._climb_to - self._height), -0.5, 1.5)
            return Command(self._now, np.array([0, 0, climb]))
        fresh = self._now - self._setpoint.stamp <= self.parameters["GUID_TIMEOUT"]
        return self._setpoint if fresh and self._drone.airborne else Command(self._now)

    def _airborne_state(self):
        return 3 if self._climb_to is not None and self._climb_to - self._height > 0.1 else 2

    def _report_estimator(self, name, flags):
        if name == "EKF_STATUS_REPORT":
            self._mav.ekf_status_report_send(flags, *[0.1] * 5)


AUTOPILOTS = {"px4": Px4, "ardupilot": ArduPilot}
