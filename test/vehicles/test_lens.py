import cv2
import numpy as np
import pytest
import yaml

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.calibration import read_calibration
from drone_stack.vehicles.lens import Lens
from drone_stack.vehicles.settings import VehicleSettings

ASSUMED = Camera.from_fov(960, 720, 1.0)
CALIBRATION = {
    "image_width": 1280,
    "image_height": 960,
    "camera_matrix": {"rows": 3, "cols": 3, "data": [800, 0, 650, 0, 810, 470, 0, 0, 1]},
    "distortion_model": "plumb_bob",
    "distortion_coefficients": {"rows": 1, "cols": 5, "data": [0, 0, 0, 0, 0]},
}


def lens_with(folder, values):
    (file := folder / "front.yaml").write_text(yaml.safe_dump(values))
    return Lens("front", ASSUMED, VehicleSettings(front_calibration=file))


def test_a_calibration_is_published_scaled_to_the_frame(tmp_path):
    info, frame = lens_with(tmp_path, CALIBRATION).messages(5.0, np.zeros((720, 960), np.uint8))
    assert (info.topic.name, frame.datum.image.shape) == ("camera/front/camera_info", (240, 320, 3))
    assert info.datum.camera == Camera(320, 240, 200.0, 202.5, 162.125, 117.125)


@pytest.mark.parametrize("key", sorted(CALIBRATION.keys() - {"distortion_model"}))
def test_a_missing_key_is_named(tmp_path, key):
    values = {name: value for name, value in CALIBRATION.items() if name != key}
    with pytest.raises(DroneStackError, match=key):
        lens_with(tmp_path, values)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"distortion_model": "equidistant"}, "distortion_model"),
        ({"image_height": 720}, "calibrate it in that shape"),
        ({"image_width": 10**9}, "image_width"),
        ({"camera_matrix": [800, 0, 0, 0, 810, 0, 650, 470, 1]}, "camera_matrix must be"),
        ({"distortion_coefficients": [0.1, 0.2, 0.3]}, "3 numbers"),
    ],
)
def test_a_calibration_that_does_not_fit_is_refused(tmp_path, changes, cause):
    with pytest.raises(DroneStackError, match=cause):
        lens_with(tmp_path, CALIBRATION | changes)


@pytest.mark.parametrize("ray", [(0.55, 0.35), (-0.6, 0.1), (0.2, -0.4)])
def test_a_distorted_spot_comes_out_where_a_pinhole_would_put_it(tmp_path, ray):
    k1 = -0.25
    lens = lens_with(tmp_path, CALIBRATION | {"distortion_coefficients": [k1, 0, 0, 0, 0]})
    bent = np.multiply(ray, 1 + k1 * np.dot(ray, ray)) * (800, 810) + (650, 470)
    picture = cv2.circle(np.zeros((960, 1280), np.uint8), np.rint(bent).astype(int), 8, 255, -1)
    info, frame = (message.datum for message in lens.messages(0.0, picture))
    moments, camera = cv2.moments(frame.image[..., 0]), info.camera
    spot = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    expected = ray[0] * camera.fx + camera.cx, ray[1] * camera.fy + camera.cy
    assert spot == pytest.approx(expected, abs=0.4)
    assert not camera.distortion


@pytest.mark.parametrize(
    ("name", "size", "fx", "k1"),
    [
        ("tello_camera_info", (960, 720), 921.17, -0.0335),
        ("raspi_camerav1_1280x720", (1280, 720), 1266.78, 0.0611),
        ("raspi_camerav2_1280x960", (1280, 960), 999.46, 0.1644),
        ("raspi_camerav2_410x308", (410, 308), 322.07, 0.1640),
    ],
)
def test_real_calibrations_are_read(test_data, name, size, fx, k1):
    camera = read_calibration(test_data / "calibration" / f"{name}.yaml")
    assert (camera.width, camera.height) == size
    assert (camera.fx, camera.distortion[0]) == pytest.approx((fx, k1), abs=0.005)
