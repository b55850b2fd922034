"""Pictures as a Tello streams them. The encoder's figures are those of a real capture."""

import math
import re
from collections import deque
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from drone_stack.core.camera import Camera
from drone_stack.core.data import Odometry
from drone_stack.simulation.simulator import MOUNTS

FPS, KEYFRAME_EVERY, KILOBITS_A_SECOND = 30, 30, 2500
DATAGRAM = 1460
SIZES = {"front": (960, 720), "down": (320, 720)}  # two thirds of the second are padding
DOWN = Camera(240, 320, *[160 / math.tan(math.radians(30))] * 2, 119.5, 159.5)
RED, PADDING, BITS = (200, 30, 30), (0, 135, 0), 16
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


def between(before, after, stamp):
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    turn = cv2.Rodrigues(before.attitude.T @ after.attitude)[0]
    attitude = before.attitude @ cv2.Rodrigues(share * turn)[0]
    position = before.position + share * (after.position - before.position)
    return Odometry(stamp, position, attitude, after.velocity)


def view(simulator, camera, mount, truth):
    optical = truth.attitude @ MOUNTS[mount]
    return simulator.renderer.colour_and_depth(camera, truth.position, optical)[0]


def ground(simulator, truth):
    return cv2.cvtColor(view(simulator, DOWN, "down", truth), cv2.COLOR_RGB2GRAY)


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
            "forced-idr": "1",
            "x264-params": f"cabac=1:keyint=infinite:scenecut=0:bitrate={rate}:"
            f"vbv-maxrate={rate}:vbv-bufsize={rate // 10}",
        }
        self._grain = rng.integers(0, 5, (height + 64, width), np.uint8)
        self._rng, self._keyframe, self._reformatter = rng, -math.inf, VideoReformatter()

    def encode(self, picture, number):
        """With a sensor's grain, so that frames fill as many datagrams as real ones."""
        width, height = SIZES[self.camera]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame = self._reformatter.reformat(
            frame, width, height, "yuv420p", interpolation="FAST_BILINEAR", threads=1
        )
        planes, shift = frame.to_ndarray(), self._rng.integers(64)
        planes[:height] = cv2.add(planes[:height], self._grain[shift : shift + height])
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = number
        if number - self._keyframe >= KEYFRAME_EVERY:  # by the clock, also if frames were skipped
            self._keyframe, frame.pict_type = number, av.video.frame.PictureType.I
        return list(datagrams(b"".join(map(bytes, self._codec.encode(frame)))))


class Stream:
    """`expose` at each step of the simulator; `frames` gives what is due by then."""

    def __init__(self, simulator, firmware, options):
        self._simulator, self._firmware, self._options = simulator, firmware, options
        self._pictures = deque(maxlen=FPS)  # number, camera, picture
        self._rng = np.random.default_rng(0)
        self._before = self._encoder = None

    def expose(self, now, skip=False):
        """The frames since the last step, from poses in between."""
        options, firmware = self._options, self._firmware
        before, after = self._before, self._simulator.drone.truth(now)
        self._before = after
        dead = options.no_video or firmware.motor_s >= options.video_stops
        if skip or dead or before is None or not firmware.streaming:
            return
        for number in range(int(before.stamp * FPS + 1e-6) + 1, int(now * FPS + 1e-6) + 1):
            truth = between(before, after, number / FPS)
            self._pictures.append((number, firmware.camera, self._picture(number, truth)))

    def frames(self, now):
        """The number and datagrams of each picture that was taken `video_delay` ago."""
        while self._pictures and self._pictures[0][0] / FPS + self._options.video_delay <= now:
            number, camera, picture = self._pictures.popleft()
            if self._encoder is None:  # the camera runs all the time, so we join between keyframes
                self._encoder = Encoder(camera, self._rng)
                self._encoder.encode(picture, number - KEYFRAME_EVERY + 8)
            elif camera != self._encoder.camera:
                self._encoder = Encoder(camera, self._rng)
            yield number, self._encoder.encode(picture, number)

    def _picture(self, number, truth):
        if self._options.card:
            return card(number)
        if self._firmware.camera == "down":  # it is mounted sideways
            picture = np.full((*SIZES["down"][::-1], 3), PADDING, np.uint8)
            picture[: DOWN.width] = np.rot90(ground(self._simulator, truth))[..., None]
            return picture
        return view(self._simulator, self._simulator.world.airframe.front_camera, "front", truth)
