import cv2
import numpy as np
import pytest

from drone_stack.core import topics
from drone_stack.core.errors import DroneStackError
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.shots import shots

CALIBRATION = """
image_width: 640
image_height: {height}
camera_matrix: {{data: [400, 0, 319.5, 0, 400, 239.5, 0, 0, 1]}}
distortion_coefficients: {{data: [-0.2, 0, 0, 0, 0]}}
"""


@pytest.fixture
def photo(tmp_path):
    """At half the calibration's size, a spot in the direction (0.6, 0.4, 1)."""
    bent = np.array([0.6, 0.4]) * (1 - 0.2 * (0.6**2 + 0.4**2)) * 200 + (159.5, 119.5)
    rows, columns = np.indices((240, 320))
    spot = 255 * np.exp(-((columns - bent[0]) ** 2 + (rows - bent[1]) ** 2) / 8)
    cv2.imwrite(str(tmp_path / "spot.png"), spot.astype(np.uint8))
    return open_recording(tmp_path / "spot.png")


def test_frames_come_as_their_ideal_camera_would_see_them(photo, tmp_path):
    (file := tmp_path / "camera.yaml").write_text(CALIBRATION.format(height=480))
    photo.calibrate(file)
    (shot,) = shots(photo)
    seen = np.argwhere(shot.frame.image[..., 0] > 100).mean(axis=0)[::-1]
    assert not shot.camera.distortion and shot.name == "spot.png"
    assert seen == pytest.approx(shot.camera.project(np.array([[0.6, 0.4, 1]]))[0], abs=0.5)
    assert [message.topic for _, message in photo.messages([photo.camera])] == [topics.FRONT_IMAGE]


def test_a_calibration_of_another_shape_is_refused(photo, tmp_path):
    (file := tmp_path / "camera.yaml").write_text(CALIBRATION.format(height=360))
    with pytest.raises(DroneStackError, match="640 x 360 pictures, but the camera gives 320 x 240"):
        photo.calibrate(file)
