"""The three UDP ports.

djitellopy sends on a socket of ours, and its own receivers never start: they listen on every
interface, date nothing, and die unseen on a busy port or on one stray byte.
"""

import errno
import ipaddress
import logging
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

import djitellopy

from drone_stack.core.clock import Clock
from drone_stack.core.errors import DroneStackError
from drone_stack.vehicles.tello.settings import TelloSettings

JOIN_WIFI = "switch it on, and join its Wi-Fi network, TELLO-XXXXXX"
BEAT_S = 0.05
MAX_DATAGRAM = 2048

Hear = Callable[[float, bytes], None]  # arrival time and datagram


class Listeners(NamedTuple):
    """All are called on the radio's thread, and must be quick."""

    reply: Hear
    state: Hear
    video: Hear
    beat: Callable[[float], None]  # at least every BEAT_S


def parse_address(typed: str | None) -> tuple[str, int]:
    host, _, port = (djitellopy.Tello.TELLO_IP if typed is None else typed).strip().partition(":")
    with suppress(ValueError):
        number = int(port or djitellopy.Tello.CONTROL_UDP_PORT)
        if 0 < number < 2**16:
            return str(ipaddress.IPv4Address(host)), number
    raise DroneStackError(
        f"'{typed}' is not a Tello's address: give its IP number, as in 192.168.10.1 or "
        "192.168.10.1:8889"
    )


class Radio:
    def __init__(self, address: str | None, settings: TelloSettings, clock: Clock) -> None:
        self._drone, self._clock = parse_address(address), clock
        self.name = "the Tello at {}:{}".format(*self._drone)
        here = self._facing_address()
        with ExitStack() as opened:
            self._sockets = [
                opened.enter_context(_bound(here, name, getattr(settings, f"{name}_port")))
                for name in ("reply", "state", "video")
            ]
            self._opened = opened.pop_all()
        djitellopy.Tello.LOGGER.setLevel(logging.CRITICAL)  # it would print every stick
        djitellopy.tello.threads_initialized = True
        djitellopy.tello.client_socket = self._sockets[0]
        self._library = djitellopy.Tello(host=self._drone[0])
        self._library.address = self._drone
        self._closing = threading.Event()

    def listen(self, listeners: Listeners) -> None:
        thread = threading.Thread(target=self._receive, args=[listeners], daemon=True)
        thread.start()
        self._opened.callback(thread.join)

    def send(self, command: str) -> None:
        """Never waits. Any datagram may be lost, so what matters is repeated by its sender."""
        with suppress(OSError):
            self._library.send_command_without_return(command)

    def wait(self) -> None:
        """Let a moment pass, for the few calls that may block."""
        time.sleep(BEAT_S)

    def close(self) -> None:
        self._closing.set()
        self._opened.close()

    def _facing_address(self) -> str:
        """Ours on the drone's network, so that we listen nowhere else. Nothing is sent."""
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            try:
                probe.connect(self._drone)
            except OSError as error:
                raise DroneStackError(
                    f"cannot reach {self.name} ({error.strerror}): {JOIN_WIFI}"
                ) from error
            return str(probe.getsockname()[0])

    def _receive(self, listeners: Listeners) -> None:
        with selectors.DefaultSelector() as selector:
            for port, hear in zip(self._sockets, listeners, strict=False):
                selector.register(port, selectors.EVENT_READ, (port, hear))
            while not self._closing.is_set():
                for key, _ in selector.select(BEAT_S):
                    self._read(*key.data)
                listeners.beat(self._clock())

    def _read(self, port: socket.socket, hear: Hear) -> None:
        try:
            datagram, (sender, _) = port.recvfrom(MAX_DATAGRAM)
        except OSError:  # some systems report here that an earlier command was not delivered
            return
        if sender == self._drone[0]:
            hear(self._clock(), datagram)


def _bound(host: str, name: str, number: int) -> socket.socket:
    port = socket.socket(type=socket.SOCK_DGRAM)
    port.setblocking(False)
    try:
        port.bind((host, number))
    except OSError as error:
        port.close()
        busy = error.errno == errno.EADDRINUSE
        remedy = "close the other program that uses it" if busy else f"change tello.{name}_port"
        raise DroneStackError(
            f"the Tello's {name} port, UDP {number}, is {'busy' if busy else 'closed to us'}: "
            f"{remedy}"
        ) from error
    return port
