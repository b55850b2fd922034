"""rpclib's side of the wire: MessagePack values back to back."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass

import msgpack


@dataclass
class Call:
    connection: socket.socket
    number: int
    method: str
    arguments: list

    def reply(self, result=None, error=None):
        with suppress(OSError):
            packed = msgpack.packb([1, self.number, error, result], use_single_float=True)
            self.connection.sendall(packed)


class Server:
    """`handle` is called on each connection's own thread."""

    def __init__(self, handle):
        self._handle, self._listener = handle, socket.create_server(("127.0.0.1", 0))
        self.address = "{}:{}".format(*self._listener.getsockname())
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            connection, _ = self._listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        unpacker = msgpack.Unpacker()
        with suppress(OSError):
            while received := connection.recv(65536):
                unpacker.feed(received)
                for call in reversed([Call(connection, *request[1:]) for request in unpacker]):
                    self._handle(call)  # a pool of threads keeps no order
