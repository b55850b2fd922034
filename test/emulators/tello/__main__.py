"""The Tello as a process: `python -m emulators.tello`."""

import random
import socket
import threading
import time

from emulators.tello.camera import Stream
from emulators.tello.firmware import Firmware
from emulators.tello.options import parse
from emulators.world import World

HOST = "127.0.0.1"
BEHIND_S = 0.1  # a machine that cannot keep up loses frames, never time
STRAY = b"\xcc\x18\x01\xb9\x88\x56\x00\xe2"  # as from its app's binary protocol


def bound():
    port = socket.socket(type=socket.SOCK_DGRAM)
    port.bind((HOST, 0))
    return port


class Emulator:
    def __init__(self, options):
        self._options, self._world = options, World(options)
        self._firmware = Firmware(self._world.drone, options, self._reply)
        self._stream = Stream(self._world.simulator, self._firmware, options)
        self._socket, self._controller = bound(), None
        with bound() as state, bound() as video:
            self._state_to, self._video_to = state.getsockname(), video.getsockname()
        self._luck, self._started = random.Random(0), None
        self._frames_sent_at = {}
        self._world.notes.update(heard=self._firmware.heard, frames_sent_at=self._frames_sent_at)

    def run(self):
        options, firmware = self._options, self._firmware
        hello = {
            "address": "{}:{}".format(*self._socket.getsockname()),
            "tello": {
                "reply_port": 0,
                "state_port": self._state_to[1],
                "video_port": self._video_to[1],
            },
        }
        if not options.card:
            self._world.simulator.advance(0.0)  # the first picture is slow
        for step, (now, messages) in enumerate(self._world.run(hello, cameras=())):
            if step == 0:
                self._started = time.monotonic() - now
                for job in (self._listen, self._film):
                    threading.Thread(target=job, daemon=True).start()
            self._started = min(self._started, time.monotonic() - now)
            with self._world.lock:
                firmware.step(now)
            if firmware.in_sdk_mode and step % 2 and not options.no_state:
                self._send(firmware.state(messages).encode(), self._state_to)
            if options.noise and self._controller and step % 5 == 0:
                for port in (self._controller, self._state_to, self._video_to):
                    self._send(STRAY, port)
            self._stream.expose(now, skip=time.monotonic() - self._started - now > BEHIND_S)

    def _listen(self):
        while True:
            datagram, sender = self._socket.recvfrom(2048)
            if self._luck.random() >= self._options.loss:
                with self._world.lock:
                    self._controller = sender
                    self._firmware.hear(datagram.decode("ascii", "replace"))

    def _film(self):
        while True:
            time.sleep(0.01)
            for number, frame in self._stream.frames(time.monotonic() - self._started):
                self._frames_sent_at[number] = time.monotonic()
                for datagram in frame:
                    self._send(datagram, self._video_to)

    def _reply(self, text):
        self._send(text.encode(), self._controller)

    def _send(self, datagram, port):
        if self._luck.random() >= self._options.loss:
            self._socket.sendto(datagram, port)


if __name__ == "__main__":
    Emulator(parse()).run()
