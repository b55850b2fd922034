"""Pictures as a Tello streams them. The encoder's figures are those of a real capture."""

import math
import re
from collections import deque
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.simulation.simulator import MOUNTS

FPS, KEYFRAME_EVERY, KILOBITS_A_SECOND = 30, 30, 2500
DATAGRAM = 1460
SIZES = {"front": (960, 720), "down": (320, 240)}
DOWN = Camera(240, 320, *[160 / math.tan(math.radians(30))] * 2, 119.5, 159.5)
RED, BITS = (200, 30, 30), 16
SEI = 6


def datagrams(stream):
    """Each unit of an H.264 stream begins a datagram, so the two headers travel alone."""
    for unit in re.split(b"\0?\0\0\1", stream)[1:]:
        if unit[0] & 0x1F != SEI:
            unit = b"\0\0\0\1" + unit
            yield from (unit[at : at + DATAGRAM] for at in range(0, len(unit), DATAGRAM))


def card(number):
    """Red, with `number` in stripes along the top."""
    picture = np.full((240, 320, 3), RED, np.uint8)
    picture[:30] = np.repeat(255 * (number >> np.arange(BITS) & 1), 320 // BITS)[:, None]
    return picture


def card_number(image):
    stripes = image[10, :, 1].reshape(BITS, -1).mean(axis=1)
    return int((stripes > 128) @ (1 << np.arange(BITS)))


def ground(simulator, truth):
    optical = truth.attitude @ MOUNTS["down"]
    image, _ = simulator.renderer.colour_and_depth(DOWN, truth.position, optical)
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


class Encoder:
    def __init__(self, camera, rng):
        self.camera, (width, height) = camera, SIZES[camera]
        self._codec = codec = av.CodecContext.create("libx264", "w")
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.time_base, codec.framerate, codec.thread_count = Fraction(1, FPS), FPS, 1
        rate = KILOBITS_A_SECOND * width // 960
        codec.options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "x264-params": f"cabac=1:keyint={KEYFRAME_EVERY}:scenecut=0:bitrate={rate}:"
            f"vbv-maxrate={rate}:vbv-bufsize={rate // 10}",
        }
        self._grain = rng.integers(0, 5, (height + 64, width), np.uint8)
        self._rng, self._count, self._reformatter = rng, 0, VideoReformatter()

    def encode(self, picture):
        """With a sensor's grain, so that frames fill as many datagrams as real ones."""
        width, height = SIZES[self.camera]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame = self._reformatter.reformat(
            frame, width, height, "yuv420p", interpolation="FAST_BILINEAR", threads=1
        )
        planes, shift = frame.to_ndarray(), self._rng.integers(64)
        planes[:height] = cv2.add(planes[:height], self._grain[shift : shift + height])
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts, self._count = self._count, self._count + 1
        return list(datagrams(b"".join(map(bytes, self._codec.encode(frame)))))


class Stream:
    """`expose` at each step of the simulator, and `frame` FPS times a second."""

    def __init__(self, simulator, firmware, options):
        self._simulator, self._firmware, self._options = simulator, firmware, options
        self._pictures = deque(maxlen=30)
        self._rng = np.random.default_rng(0)
        self._encoder = None
        self.sent = 0

    def expose(self, now, messages):
        if self._firmware.camera == "down":
            grey = ground(self._simulator, self._simulator.drone.truth(now))
            grey = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
            self._pictures.append((now, "down", np.rot90(grey).copy()))  # it is mounted sideways
        elif frame := dict(messages).get(topics.FRONT_IMAGE):
            self._pictures.append((frame.stamp, "front", frame.image))

    def frame(self, now):
        """The datagrams of the picture that was taken `video_delay` ago."""
        options, firmware = self._options, self._firmware
        if not firmware.streaming or options.no_video or firmware.motor_s >= options.video_stops:
            return []
        taken = now - options.video_delay
        if options.card:
            camera, picture = "front", card(self.sent)
        else:
            near = [each for each in list(self._pictures) if abs(each[0] - taken) < 0.051]
            if not near:
                return []
            _, camera, picture = min(near, key=lambda each: abs(each[0] - taken))
        if self._encoder is None:  # the camera runs all the time, so we join between keyframes
            self._encoder = Encoder(camera, self._rng)
            for _ in range(KEYFRAME_EVERY - 8):
                self._encoder.encode(picture)
        elif camera != self._encoder.camera:
            self._encoder = Encoder(camera, self._rng)
        self.sent += 1
        return self._encoder.encode(picture)
