"""MAVLink 2 over a serial port, UDP or TCP, as a companion computer speaks it."""

import re
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import serial
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from drone_stack.core.data import Command
from drone_stack.core.errors import DroneStackError

HOST = r"[a-zA-Z0-9-]{1,63}(?:\.[a-zA-Z0-9-]{1,63})*"
NETWORK = re.compile(rf"(udpin|udpout|udp|tcp):({HOST}):([0-9]{{1,5}})")
SERIAL = re.compile(r"(/[^,:]+)(?:,([1-9][0-9]{3,6}))?")
VELOCITY_AND_YAW_RATE = 1479  # the type mask that ignores the rest of a setpoint
READ_BYTES = 65_535
USUAL_BAUD = 921_600


class Wire:
    """Any thread may send, and one receives. What is sent while it is closed is dropped."""

    def __init__(self, address: str) -> None:
        network, port = NETWORK.fullmatch(address), SERIAL.fullmatch(address)
        # pymavlink would replay a file as a log, or run it.
        if not ((network and int(network[3]) < 2**16) or (port and not Path(port[1]).is_file())):
            raise DroneStackError(
                f"'{address}' is not an autopilot's address: give DEVICE,BAUD as in "
                "/dev/serial0,921600, or udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT"
            )
        self.address = address
        self.target = (0, 0)  # system and component
        self._connection: Any = None
        self._sending = threading.Lock()
        self._mav = mavlink.MAVLink(self, 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._mav.robust_parsing = True

    def aim_at(self, system: int, component: int) -> None:
        self.target = system, component
        self.speak_as(system)

    def speak_as(self, system: int) -> None:
        self._mav.srcSystem = system

    def receive(self, timeout_s: float) -> list[Any]:
        """Opens the link if need be. After an OSError it is closed, and may be tried again."""
        try:
            self._connection = self._connection or _connect(self.address)
            data = self._connection.select(timeout_s) and self._connection.recv(READ_BYTES)
        except OSError:
            self.close()
            raise
        return (data and self._mav.parse_buffer(data)) or []

    def heartbeat(self) -> None:
        kind = (mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID)
        self._send(self._mav.heartbeat_encode(*kind, 0, 0, mavlink.MAV_STATE_ACTIVE))

    def command(self, number: int, *parameters: float) -> None:
        padded = [*parameters, *[0.0] * (7 - len(parameters))]
        self._send(self._mav.command_long_encode(*self.target, number, 0, *padded))

    def setpoint(self, command: Command) -> None:
        """Relative to the heading, so that it stays right even when telemetry is lost."""
        ahead, left, up = command.velocity
        head = (round(time.monotonic() * 1000) % 2**32, *self.target, mavlink.MAV_FRAME_BODY_NED)
        motion = (0, 0, 0, ahead, -left, -up, 0, 0, 0, 0, -command.yaw_rate)
        encode = self._mav.set_position_target_local_ned_encode
        self._send(encode(*head, VELOCITY_AND_YAW_RATE, *motion))

    def ask_rate(self, message: str, rate_hz: float) -> None:
        number = getattr(mavlink, f"MAVLINK_MSG_ID_{message}")
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate_hz)

    def ask_parameter(self, name: str) -> None:
        self._send(self._mav.param_request_read_encode(*self.target, name.encode(), -1))

    def write(self, packet: bytes) -> None:
        """For pymavlink's encoder. A dead link is noticed by `receive`."""
        if self._connection:
            with suppress(OSError):
                self._connection.write(packet)

    def close(self) -> None:
        with self._sending:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _send(self, message: Any) -> None:
        with self._sending:
            self._mav.send(message)


def _connect(address: str) -> Any:
    """pymavlink shares ports, and would rob a running flight: so each is first tried alone."""
    network, port = NETWORK.fullmatch(address), SERIAL.fullmatch(address)
    if port:
        serial.Serial(port[1], int(port[2] or USUAL_BAUD), exclusive=True).close()
    elif network and network[1] in ("udpin", "udp"):
        with socket.socket(type=socket.SOCK_DGRAM) as trial:
            trial.bind((network[2], int(network[3])))
    connection = mavutil.mavlink_connection(address, USUAL_BAUD, retries=1)
    connection.handle_eof = connection.handle_disconnect = _hang_up  # else TCP prints for ever
    if port:
        connection.port.exclusive = True
    return connection


def _hang_up() -> None:
    raise ConnectionError("the autopilot hung up")
