"""A camera module on the Pi's ribbon cable, with all of its view."""

import atexit
import math
import threading
from typing import Any

from drone_stack.core.data import Frame
from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.live import Captures

PREFIX = "picamera:"
# Across the whole sensor, behind the lens that Raspberry Pi fits. Other modules take any lens.
FOV_DEG = {"ov5647": 53.5, "imx219": 62.2, "imx708": 66.0, "imx708_wide": 102.0}
LEAST_WIDTH = 640
RATE_HZ = 30  # picamera2's own, for video
CAPTURE_S = 2.0

_opening = threading.Lock()  # libcamera allows one manager, which the first camera makes


class PiCamera:
    def __init__(self, source: str, least_width: int) -> None:
        self._number = source.removeprefix(PREFIX)
        if not self._number.isdecimal():
            raise DroneStackError(f"'{source}' is not a camera: did you mean {PREFIX}0?")
        self._width = max(least_width, LEAST_WIDTH)
        self.fov_deg: float | None = None  # from its first frame on, if its lens is known

    def captures(self) -> Captures:
        try:
            from picamera2 import Picamera2  # it needs libcamera, which only apt installs
        except ImportError as error:
            raise DroneStackError(
                f"needs {error.name}: run sudo apt install python3-picamera2, "
                "and make the virtual environment with --system-site-packages"
            ) from error
        camera = None
        try:
            with _opening:
                camera = Picamera2(int(self._number))
            atexit.unregister(camera.close)  # a hung camera would keep the program from ending
            camera.configure(self._configuration(camera))
            camera.start()
            while True:
                yield _capture(camera)
        except TimeoutError:
            return
        except (RuntimeError, IndexError) as error:
            raise DroneStackError(
                f"is absent or busy ({error}): check its cable and rpicam-hello --list-cameras"
            ) from error
        finally:
            if camera:
                camera.cancel_all_and_flush()  # or closing would wait behind a timed-out capture
                camera.close()

    def _configuration(self, camera: Any) -> Any:
        """Left to itself, picamera2 crops a small picture out of the middle of the sensor."""
        modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
        if not modes:
            raise DroneStackError("is not a camera module: give a USB camera by its index")
        mode = max(modes, key=_merit)
        _, _, across, down = mode["crop_limits"]
        properties = camera.camera_properties
        if whole_deg := FOV_DEG.get(properties["Model"].removesuffix("_noir")):
            share = across / properties["PixelArraySize"][0]
            half = math.atan(share * math.tan(math.radians(whole_deg / 2)))
            self.fov_deg = math.degrees(2 * half)
        size = (self._width, 2 * round(self._width * down / across / 2))
        return camera.create_video_configuration(
            main={"size": size, "format": "RGB888"},  # which is blue, green, red in memory
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
        )


def _merit(mode: dict[str, Any]) -> tuple[float, ...]:
    """Fast enough, then the widest view, then the least to read out."""
    view = math.prod(mode["crop_limits"][2:])
    return min(mode["fps"], RATE_HZ), view, -math.prod(mode["size"]), mode["bit_depth"]


def _capture(camera: Any) -> Frame:
    request = camera.capture_request(wait=CAPTURE_S)
    try:
        return Frame(request.get_metadata()["SensorTimestamp"] / 1e9, request.make_array("main"))
    finally:
        request.release()
