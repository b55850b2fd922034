import cv2
import numpy as np
import pytest
import scipy.signal

from drone_stack.perception.denoiser import denoise, noise_sigma, wiener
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


def test_the_filter_is_scipys(clean):
    frame = noisy(clean[..., 0], 10)
    expected = scipy.signal.wiener(frame.astype(float), 3, noise=100)
    assert np.abs(wiener(frame, 10) - expected)[1:-1, 1:-1].max() < 0.51


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 2), (5, 400, 3)])
def test_odd_frames_keep_their_shape(shape):
    assert denoise(noisy(np.full(shape, 128), 20)).shape == shape
