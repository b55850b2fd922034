"""Random changes to training frames, which are uint8 (height, width, channels)."""

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.geometry import Array
from drone_stack.perception.denoiser import denoise


def reframed(image: Array, rng: np.random.Generator, max_zoom: float) -> Array:
    """A closer, slightly rolled view. It would falsify a label of room."""
    height, width = image.shape[:2]
    zoom = rng.uniform(1.0, max_zoom)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 4), zoom)
    matrix[:, 2] += rng.uniform(-0.5, 0.5, 2) * (zoom - 1) * (0.6 * width, height)
    warped = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    return warped.reshape(image.shape)


def pasted(obstacle: Array, background: Array, rng: np.random.Generator) -> Array:
    """The middle of a blocked frame over another frame, so that the backdrop gives nothing away."""
    width = obstacle.shape[1]
    left, right = (rng.uniform(0.12, 0.32, 2) * width).astype(int)
    mixed = background.copy()
    mixed[:, left : width - right] = obstacle[:, left : width - right]
    return mixed


def speckled(image: Array, rng: np.random.Generator) -> Array:
    """Heavy noise as a larger sensor has it: clipped, perhaps filtered, and then scaled down."""
    height, width = image.shape[:2]
    large = resize(image, 2 * width, 2 * height).astype(np.float32)
    noise = rng.standard_normal(large.shape, np.float32) * rng.uniform(20, 58)
    # A colour sensor clips each channel, which costs the grey image contrast too.
    large = (large - 128) * rng.uniform(0.7, 1) + 128
    noisy = np.clip(large + noise, 0, 255).astype(np.uint8)
    noisy = denoise(noisy) if rng.random() < 0.5 else noisy
    return resize(noisy, width, height).reshape(image.shape)


def relit(image: Array, rng: np.random.Generator) -> Array:
    """Other light, exposure, focus and sensor noise. Blur is in pixels of a frame 128 wide."""
    height, width = image.shape[:2]
    pixels: Array = cv2.pow(image.astype(np.float32) / 255, float(np.exp(rng.normal(0, 0.3))))
    pixels = pixels.reshape(image.shape)
    if rng.random() < 0.6:  # pools of light, shadows and vignetting
        light = np.exp(rng.normal(0, 0.22, rng.integers(2, 6, 2))).astype(np.float32)
        pixels *= cv2.resize(light, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    if rng.random() < 0.2:  # glare, which burns out what was bright
        pixels += rng.uniform(0, 0.55)
    pixels = np.minimum(pixels, 1.0)
    if rng.random() < 0.4:
        sigma = 0.3 + 2.6 * rng.random() ** 1.5 * width / 128
        pixels = cv2.GaussianBlur(pixels, (0, 0), sigma).reshape(image.shape)
    if rng.random() < 0.15:  # haze or darkness, which leave few grey levels
        pixels = (pixels - 0.5) * rng.uniform(0.04, 0.4) + 0.5
    elif rng.random() < 0.5:
        pixels += rng.standard_normal(image.shape, np.float32) * (0.06 * rng.random() ** 1.5)
    return np.asarray(np.clip(pixels * 255 + 0.5, 0, 255).astype(np.uint8))
