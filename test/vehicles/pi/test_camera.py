import math
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from emulators.webcam import Webcam
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core import topics
from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import rotation
from drone_stack.core.stage import Inbox
from drone_stack.pipeline.settings import Settings
from drone_stack.vehicles.pi.camera import turned
from drone_stack.vehicles.pi.driver import Pi
from drone_stack.vehicles.pi.stages import CameraStage
from drone_stack.vehicles.settings import VehicleSettings

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]


def next_with(topic, sense):
    deadline = time.monotonic() + 10
    while topic not in (sensed := dict(sense(time.time()))):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return sensed


@pytest.fixture
def webcam():
    """At 30 frames a second. Its red tells the time, in fiftieths of a second."""
    with Webcam() as server:
        stop = threading.Event()

        def film():
            while not stop.wait(1 / 30):
                red = round(50 * time.time()) % 256
                server.show(np.full((120, 160, 3), (red, 0, 0), np.uint8))

        threading.Thread(target=film, daemon=True).start()
        yield server
        stop.set()


def test_camera_module_2_gives_its_full_view_in_true_colours_with_the_exposure_s_time(link):
    with closing(Pi(link(mpu6050=False))) as pi:
        assert set(pi.sensors) == {topics.DOWN_IMAGE, topics.DOWN_INFO, topics.DIAGNOSTICS}
        for _ in range(8):  # more than it has buffers
            sensed = next_with(topics.DOWN_IMAGE, pi.sense)
        frame, camera = sensed[topics.DOWN_IMAGE], sensed[topics.DOWN_INFO].camera
        assert 0.039 < time.time() - frame.stamp < 1
    assert frame.image[120, [2, 100, 220, 317]].tolist() == [GREEN, RED, BLUE, GREEN]
    view = np.degrees([camera.horizontal_fov_rad, camera.vertical_fov_rad])
    assert view == pytest.approx([62.2, 48.8], abs=0.3)


def test_a_turned_camera_runs_alone_as_a_stage(link):
    with closing(CameraStage(link(front_camera="picamera:0", front_turn_deg=90))) as stage:
        sensed = next_with(topics.FRONT_IMAGE, lambda now: stage.step(now, Inbox()))
    image, camera = sensed[topics.FRONT_IMAGE].image, sensed[topics.FRONT_INFO].camera
    assert image[[100, 220], 120].tolist() == [RED, BLUE]  # clockwise, the left goes to the top
    assert (camera.height, camera.width) == image.shape[:2] == (320, 240)
    assert math.degrees(camera.vertical_fov_rad) == pytest.approx(62.2)


@given(st.integers(0, 3), st.integers(0, 63), st.integers(0, 47))
def test_turned_intrinsics_give_the_same_rays(quarters, x, y):
    lens, image = Camera(64, 48, 50, 55, 30, 20), np.zeros((48, 64))
    image[y, x] = 1
    pixel = np.argwhere(np.rot90(image, -quarters))[:, ::-1]
    expected = rotation(yaw=quarters * math.pi / 2) @ lens.rays(np.array([[x, y]]))[0]
    assert turned(lens, quarters).rays(pixel)[0] == pytest.approx(expected)


def test_a_calibration_file_stands_in_for_an_unknown_lens(link, picamera, tmp_path):
    picamera.model = "imx477"
    with pytest.raises(DroneStackError, match="down_fov_deg"):
        Pi(link())
    (file := tmp_path / "down.yaml").write_text(
        "image_width: 640\nimage_height: 480\ndistortion_coefficients: {data: [0, 0, 0, 0, 0]}\n"
        "camera_matrix: {data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}"
    )
    with closing(Pi(link(vehicle=VehicleSettings(down_calibration=file)))) as pi:
        assert next_with(topics.DOWN_INFO, pi.sense)[topics.DOWN_INFO].camera.fx == 250


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("call", ["start", "capture"])
def test_a_camera_that_hangs_is_named(link, picamera, monkeypatch, call):
    monkeypatch.setattr("drone_stack.recordings.live.CLOSE_S", 0.05)
    picamera.hangs_in = call
    with pytest.raises(DroneStackError, match="the down camera, picamera:0, timed out"):
        Pi(link())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"down_camera": "picamera:1"}, "down camera.*absent or busy"),
        ({"front_camera": "picamera:0"}, "camera.*absent or busy"),
        ({"down_camera": "picamera:first"}, "did you mean picamera:0"),
        ({"down_camera": "flight.mp4"}, "set pi.down_camera to"),
        ({"down_camera": None, "mpu6050": False}, "no parts"),
    ],
)
def test_an_absent_or_busy_camera_is_named(link, settings, words):
    with pytest.raises(DroneStackError, match=words):
        Pi(link(**settings))


def test_a_camera_s_password_is_used_but_not_kept_with_the_run():
    url = "rtsp://me:secret@127.0.0.1/down"
    settings = Settings().changed({"pi": {"down_camera": url}}, "").changed({}, "")
    assert settings.pi.down_camera == url and "secret" not in settings.model_dump_json()


def test_without_picamera2_it_says_how_to_get_it(link, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(DroneStackError, match="apt install python3-picamera2"):
        Pi(link())


def test_a_network_camera_read_slowly_does_not_lag_and_comes_back_after_a_break(link, webcam):
    settings = link(down_camera=webcam.url, down_fov_deg=70, down_delay_s=0, mpu6050=False)
    with closing(Pi(settings)) as pi:
        lags = []
        for _ in range(6):
            time.sleep(0.2)
            image = next_with(topics.DOWN_IMAGE, pi.sense)[topics.DOWN_IMAGE].image
            lags.append((50 * time.time() - int(image[0, 0, 0]) + 5) % 256 / 50 - 0.1)
        assert min(lags[-3:]) < 0.15
        webcam.hang_up()
        deadline = time.monotonic() + 10
        while (
            "reopened 1" not in next_with(topics.DIAGNOSTICS, pi.sense)[topics.DIAGNOSTICS].message
        ):
            assert time.monotonic() < deadline
            webcam.hang_up()
        next_with(topics.DOWN_IMAGE, pi.sense)
