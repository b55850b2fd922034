import math

import cv2
import numpy as np
import pytest

from drone_stack.core.camera import Camera
from drone_stack.core.errors import DroneStackError
from drone_stack.evaluation.landing.scores import score_model
from drone_stack.learning.landing.datasets import read_dataset
from drone_stack.perception.landing.finder import ZoneFinder
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.sanity import frame_fault
from drone_stack.recordings.images import read_image


@pytest.fixture(scope="module")
def finder():
    return ZoneFinder()


@pytest.fixture
def road(test_data):
    return read_image(test_data / "aerial/aeroscapes/images/001101_001.jpg")


@pytest.mark.parametrize("size", [(1, 1), (100, 100), (240, 320), (1080, 1920)])
def test_blank_and_noise_frames_give_no_zone(finder, size):
    rng = np.random.default_rng(0)
    frames = [np.full((*size, 3), level) for level in (0, 128, 255)]
    frames += [rng.integers(0, 256, (*size, 3)), rng.normal(128, 10, (*size, 1)) * np.ones(3)]
    for frame in frames:
        finding = finder(frame.astype(np.uint8))
        assert finding.zone is None and finding.reason


@pytest.mark.parametrize("sigma", [3, 8, 25])
def test_a_blurred_frame_gives_no_zone(finder, road, sigma):
    assert finder(road).zone
    assert "blurred" in finder(cv2.GaussianBlur(road, (0, 0), sigma)).reason


def test_a_real_sky_gives_no_zone(finder, test_data):
    sky = read_image(test_data / "aerial/aeroscapes/images/oblique_test1.jpg")[:130]
    for width in (130, 200, 320, 640):
        for left in range(0, 641 - width, 40):
            view = sky[:, left : left + width]
            assert finder(view).zone is None
            assert finder(cv2.resize(view, (320, 240))).zone is None


def test_a_grey_frame_gives_no_zone(finder, road):
    assert "grey" in finder(np.repeat(road[..., 1:2], 3, axis=2)).reason
    assert frame_fault(cv2.resize(road, (256, 192))[..., 1:2]) is None  # as a grey model's input


def test_no_zone_is_trusted_from_too_high(finder, road):
    camera = Camera.from_fov(640, 360, math.radians(80))
    assert finder(road, GroundView.from_angles(camera, 15)).zone.radius_m == 1
    assert "30 m" in finder(road, GroundView.from_angles(camera, 31)).reason


def test_a_frame_of_the_wrong_kind_is_refused(finder):
    with pytest.raises(DroneStackError, match="uint8"):
        finder(np.zeros((10, 10, 3)))


def test_it_holds_its_figures_on_a_set_that_it_never_saw(finder, test_data):
    scores = score_model(finder, read_dataset(test_data / "aerial/aeroscapes"))
    assert scores["iou_paved"] >= 0.82 and scores["person_recall"] >= 0.9
    assert scores["zone_offered"] >= 0.9 and scores["zone_touches_hazard"] <= 0.01
