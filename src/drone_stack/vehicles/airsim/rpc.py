"""MessagePack-RPC over TCP, as AirSim's server speaks it."""

import itertools
import socket
from contextlib import suppress
from typing import Any

import msgpack

REQUEST = 0
READ_BYTES = 1 << 20


class RpcError(Exception):
    """The server's answer to one call was an error. The connection is still good."""


class Connection:
    """For one thread at a time. After an OSError, timeouts among them, it is of no more use."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self._socket = socket.create_connection((host, port), timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unpacker = msgpack.Unpacker(unicode_errors="replace")
        self._ids = itertools.count()

    def set_timeout(self, seconds: float | None) -> None:
        self._socket.settimeout(seconds)

    def send(self, method: str, *arguments: Any) -> int:
        """Without waiting. The reply is dropped, unless `results` is asked for it next."""
        call = next(self._ids)
        self._socket.sendall(msgpack.packb([REQUEST, call, method, arguments]))
        return call

    def results(self, *calls: int) -> list[Any]:
        """In the order of `calls`, though replies overtake each other."""
        replies: dict[int, tuple[Any, Any]] = {}
        while len(replies) < len(calls):
            call, error, result = self._next_reply()
            if call in calls:
                replies[call] = error, result
        for error, _ in replies.values():
            if error is not None:
                raise RpcError(str(error))
        return [replies[call][1] for call in calls]

    def call(self, method: str, *arguments: Any) -> Any:
        return self.results(self.send(method, *arguments))[0]

    def close(self) -> None:
        """From any thread: it wakes the one that is waiting."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _next_reply(self) -> tuple[Any, Any, Any]:
        while True:
            try:
                for _, call, error, result in self._unpacker:
                    return call, error, result
                if not (received := self._socket.recv(READ_BYTES)):
                    raise ConnectionError("it closed the connection")
                self._unpacker.feed(received)
            except (msgpack.UnpackException, ValueError, TypeError) as fault:
                raise ConnectionError("it does not speak AirSim's protocol") from fault
