import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drone_stack.core.camera import Camera
from drone_stack.perception.landing.classes import Ground
from drone_stack.perception.landing.ground_view import GroundView
from drone_stack.perception.landing.paper_zone import paper_zone
from drone_stack.perception.landing.segmenter import Segmentation
from drone_stack.perception.landing.settings import ZoneSettings
from drone_stack.perception.landing.zone import circle, pictured, zone_in_pixels, zone_on_ground

CAMERA = Camera.from_fov(128, 96, math.radians(90))
ABOVE = GroundView.from_angles(CAMERA, 10.0)  # 6.4 pixels to the metre
SETTINGS = ZoneSettings()
tilts = st.floats(-0.52, 0.52)


def seen(classes, certainty=12.0):
    logits = certainty * (classes == np.arange(len(Ground))[:, None, None])
    return Segmentation(logits.astype(np.float32), 0.4)


def field(ground=Ground.GRASS):
    return np.full((96, 128), ground, np.uint8)


@given(st.integers(0, 10_000), st.sampled_from([(128, 96), (1920, 1080), (300, 700)]))
def test_a_zone_in_pixels_holds_only_paving_and_stays_in_the_frame(seed, size):
    rng, classes = np.random.default_rng(seed), field(Ground.PAVED)
    for x, y, ground in rng.integers((0, 0, 1), (128, 96, 9), (6, 3)):
        classes[y : y + 6, x : x + 6] = ground
    zone = zone_in_pixels(seen(classes), *size, SETTINGS)
    rows, columns = np.nonzero(classes != Ground.PAVED)
    x, y = (columns + 0.5) * size[0] / 128, (rows + 0.5) * size[1] / 96
    assert np.hypot(x - zone.x, y - zone.y).min() > zone.radius_px
    assert min(zone.x, zone.y, size[0] - zone.x, size[1] - zone.y) > zone.radius_px


def test_a_smaller_region_with_a_larger_circle_wins_but_not_in_the_paper():
    classes = field()
    classes[4:20], classes[50:84, 40:74] = Ground.PAVED, Ground.PAVED
    ours = zone_in_pixels(seen(classes), 128, 96, SETTINGS)
    assert (ours.x, ours.y, ours.radius_px) == pytest.approx((56.5, 66.5, 14.5), abs=1.5)
    paper = paper_zone(seen(classes), 128, 96, math.radians(60))
    assert paper.y < 20
    assert (paper.long_radius_px, paper.radius_px) == pytest.approx((8, 4))


def test_doubtful_or_other_ground_gives_no_zone_unless_allowed():
    doubtful = seen(field(Ground.PAVED), certainty=3.0)  # 72%
    for ground in (doubtful, seen(field())):
        assert zone_in_pixels(ground, 128, 96, SETTINGS) is None
        assert zone_on_ground(ground, ABOVE, SETTINGS) is None
    assert zone_on_ground(seen(field()), ABOVE, ZoneSettings(surfaces="paved, grass"))
    assert paper_zone(seen(field()), 128, 96) is None


@pytest.mark.parametrize(("ground", "gap"), [(Ground.PERSON, 2.5), (Ground.VEHICLE, 1.0)])
def test_the_gap_is_kept_in_metres(ground, gap):
    def zone(metres):
        classes = field()
        classes[40:56, 56:72] = Ground.PAVED  # 2.5 m square, beneath the camera
        classes[46:50, round(64 + 6.4 * metres) :][:, :4] = ground
        return zone_on_ground(seen(classes), ABOVE, SETTINGS)

    assert zone(1 + gap + 0.3) and not zone(1 + gap - 0.5)


def test_ground_out_of_view_is_unsafe():
    paving = seen(field(Ground.PAVED))
    assert zone_on_ground(paving, GroundView.from_angles(CAMERA, 1.5), SETTINGS)
    assert zone_on_ground(paving, GroundView.from_angles(CAMERA, 1.2), SETTINGS) is None


@pytest.mark.parametrize("mount", [-90, -45, -15])
def test_a_camera_that_looks_up_has_no_zone(mount):
    view = GroundView.from_angles(CAMERA, 10.0, mount_pitch_rad=math.radians(mount))
    assert zone_on_ground(seen(field(Ground.PAVED)), view, SETTINGS) is None


@given(tilts, tilts, st.floats(-3, 3), st.floats(-3, 3))
def test_the_ellipse_is_the_circles_true_image(roll, pitch, x, y):
    view = GroundView.from_angles(CAMERA, 10.0, roll, pitch)
    rim = view.points(pictured(np.array([x, y]), 1.5, view).outline())
    assert np.hypot(*(rim - (x, y)).T) == pytest.approx(1.5, rel=0.005)


def test_signs_follow_rep_103():
    middle = np.array([[CAMERA.cx, CAMERA.cy]])
    nose_down = GroundView.from_angles(CAMERA, 10.0, pitch_rad=math.pi / 4)
    right_down = GroundView.from_angles(CAMERA, 10.0, roll_rad=math.pi / 4)
    assert nose_down.points(middle)[0] == pytest.approx([-10, 0])
    assert right_down.points(middle)[0] == pytest.approx([0, 10])


def test_a_distorting_lens_is_undone():
    lens = Camera(128, 96, 64, 64, 63.5, 47.5, (-0.12, 0.01, 0, 0, 0))
    view, classes = GroundView.from_angles(lens, 10.0), field()
    rim = view.pixels(circle(np.array([3.0, 7.0]), 1.5))
    cv2.fillPoly(classes, [np.rint(rim).astype(np.int32)], Ground.PAVED)
    assert zone_on_ground(seen(classes), view, SETTINGS).centre_m == pytest.approx([3, 7], abs=0.2)


def test_a_fair_chance_of_a_person_is_a_person_in_the_mask():
    logits = np.full((len(Ground), 6, 8), -20, np.float32)
    logits[Ground.PAVED], logits[Ground.PERSON] = math.log(0.55), math.log(0.45)
    assert (Segmentation(logits, 0.4).likeliest(16, 12) == Ground.PAVED).all()
    assert (Segmentation(logits, 0.4).mask(2000, 1000) == Ground.PERSON).all()
