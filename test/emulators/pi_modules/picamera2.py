"""picamera2 with a Camera Module 2, to be found first on the module path.

Its scene is red on the left and blue on the right, with a green rim that only the full view shows,
or else the picture that PICAMERA_PICTURE names.
"""

import os
import threading
import time

import cv2
import numpy as np

SENSOR = (3280, 2464)
MODES = [  # size, frames a second, and the part of the sensor that is read
    ((640, 480), 103.33, (1000, 752, 1280, 960)),
    ((1640, 1232), 41.85, (0, 0, *SENSOR)),
    ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
    (SENSOR, 21.19, (0, 0, *SENSOR)),
]
SHRUNK = 8
BUFFERS = 6
AGE_S = 0.04  # from exposure to delivery


class Picamera2:
    model, hangs_in = "imx219", None  # start or capture
    unhang = threading.Event()
    in_use = frozenset()

    def __init__(self, camera_num=0):
        if camera_num != 0:
            raise IndexError("list index out of range")
        if camera_num in Picamera2.in_use:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        Picamera2.in_use = {camera_num}
        self.camera_properties = {"Model": self.model, "PixelArraySize": SENSOR}
        self.sensor_modes = [
            {"size": size, "fps": fps, "crop_limits": crop, "bit_depth": depth}
            for depth in (10, 8)
            for size, fps, crop in MODES
        ]
        self.held, self._started = 0, False

    def create_video_configuration(self, main=None, sensor=None, controls=None):
        main = {"format": "XBGR8888", "size": (1280, 720)} | (main or {})
        return {"main": main, "sensor": sensor or {}}

    def configure(self, configuration):
        main = configuration["main"]
        width, height = configuration["sensor"].get("output_size", main["size"])
        crop = next(crop for size, _, crop in MODES if size[0] >= width and size[1] >= height)
        x, y, across, down = (value // SHRUNK for value in crop)
        rgb = cv2.resize(_scene()[y : y + down, x : x + across], main["size"])
        orders = {"RGB888": [2, 1, 0], "BGR888": [0, 1, 2], "XBGR8888": [0, 1, 2, 0]}
        self._picture = np.ascontiguousarray(rgb[..., orders[main["format"]]])

    def start(self):
        if self.hangs_in == "start":
            self.unhang.wait()
        self._started = True

    def capture_request(self, wait=None):
        if self.hangs_in == "capture" or self.held >= BUFFERS or not self._started:
            self.unhang.wait(wait)
            raise TimeoutError
        time.sleep(1 / 30)
        self.held += 1
        return Request(self, self._picture, round(time.monotonic_ns() - 1e9 * AGE_S))

    def cancel_all_and_flush(self):
        pass

    def close(self):
        Picamera2.in_use = frozenset()


class Request:
    def __init__(self, camera, picture, stamp_ns):
        self._camera, self._picture, self._stamp_ns = camera, picture, stamp_ns

    def make_array(self, name):
        return {"main": self._picture}[name].copy()

    def get_metadata(self):
        return {"SensorTimestamp": self._stamp_ns}

    def release(self):
        self._camera.held -= 1


def _scene():
    width, height = (side // SHRUNK for side in SENSOR)
    if file := os.environ.get("PICAMERA_PICTURE"):
        return cv2.resize(cv2.imread(file), (width, height))[..., ::-1]
    scene = np.full((height, width, 3), (0, 255, 0), np.uint8)
    scene[20:-20, 20 : width // 2] = (255, 0, 0)
    scene[20:-20, width // 2 : -20] = (0, 0, 255)
    return scene
