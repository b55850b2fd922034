import cv2
import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from drone_stack.core.camera import resize
from drone_stack.perception.denoiser import denoise, denoise_for_networks, noise_sigma, wiener
from drone_stack.simulation.textures import mottled


@pytest.fixture
def clean():
    image = cv2.resize(
        mottled(np.random.default_rng(0), (0.3, 0.4, 0.3), (0.6, 0.5, 0.4)), (320, 240)
    )
    return cv2.rectangle(image, (100, 60), (200, 160), (200, 190, 60), cv2.FILLED)


def noisy(image, sigma):
    noise = np.random.default_rng(1).normal(0, sigma, image.shape)
    return np.clip(np.rint(image + noise), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("sigma", [5, 8, 15])
def test_noise_is_measured_and_reduced(clean, sigma):
    frame = noisy(clean, sigma)
    assert noise_sigma(frame) == pytest.approx(sigma, rel=0.1)
    assert cv2.PSNR(denoise(frame), clean) > cv2.PSNR(frame, clean) + 3


def test_a_clean_frame_is_left_alone(clean):
    assert denoise(clean) is clean


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(3, 300), st.integers(3, 700), st.sampled_from([(), (1,), (3,)]))
def test_the_filter_is_scipys_across_the_seams_of_its_strips(height, width, channels):
    frame = noisy(np.full((height, width, *channels), 100), 14)[:, ::-1]
    expected = scipy.signal.wiener(frame.astype(float), (3, 3, 1)[: frame.ndim], noise=100)
    assert np.abs(wiener(frame, 10) - expected)[1:-1, 1:-1].max() < 0.51


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 2), (5, 400, 3), (3, 90_000), (9, 1), (4, 1, 3)])
def test_odd_frames_keep_their_shape_and_brightness(shape):
    filtered = wiener(noisy(np.full(shape, 128), 5), 20)
    assert filtered.shape == shape
    assert np.abs(filtered - 128.0).max() < 20


def test_halving_a_large_frame_first_leaves_no_more_noise(clean):
    frame = noisy(cv2.resize(clean, (1280, 960)), 15)
    early, late = denoise_for_networks(frame), resize(denoise(frame), 320, 240)
    assert cv2.PSNR(early, clean) > cv2.PSNR(late, clean) - 0.5
