"""The adaptive Wiener filter, with the noise estimated from the frame itself."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import resize
from drone_stack.core.data import Frame
from drone_stack.core.geometry import Array
from drone_stack.core.settings import Section, setting
from drone_stack.core.stage import Inbox, Message, Stage

WINDOW = (3, 3)
CLEAN_SIGMA = 3.0  # grey levels: below this, filtering removes more detail than noise
STRIP_VALUES = 57_600
NETWORK_SIDE = 240  # pixels: of a frame's shorter side, enough for any network or keyframe
_SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0], np.float32)
_KERNEL_NORM = 6.0  # of that difference's outer product with itself
_MEDIAN_ABS_NORMAL = 0.6745


def noise_sigma(image: Array) -> float:
    """The noise's standard deviation in grey levels, after Immerkaer.

    His kernel cancels smooth shading. Taking its median response rather than the mean keeps edges
    and texture from counting as noise.
    """
    channel = cv2.extractChannel(image, image.shape[2] // 2) if image.ndim == 3 else image
    response = cv2.sepFilter2D(channel, cv2.CV_16S, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    sample = np.abs(response[1:-1:3, 1:-1:3]).ravel()
    if sample.size == 0:
        return 0.0
    middle = (sample.size - 1) // 2
    sample.partition(middle)
    return float(sample[middle] / _MEDIAN_ABS_NORMAL / _KERNEL_NORM)


def wiener(image: Array, sigma: float) -> Array:
    """mean + (x - mean) * max(variance - sigma², 0) / variance, over each pixel's window.

    It works in strips that stay in the processor's cache, and allocates their scratch once.
    """
    rows = math.ceil(STRIP_VALUES / image[0].size)
    scratch = np.empty((3, rows + 2, *image.shape[1:]), np.float32)
    filtered = np.empty(image.shape, np.uint8)
    for top in range(0, len(image), rows):
        above = max(top - 1, 0)
        strip = image[above : top + rows + 1]
        exact = _wiener_strip(strip, sigma**2, scratch[:, : len(strip)])[top - above :][:rows]
        cv2.convertScaleAbs(exact, filtered[top : top + rows])
    return filtered


def _wiener_strip(strip: Array, noise: float, scratch: Array) -> Array:
    """As x + (x - mean) * noise / min(-variance, -noise), which takes the fewest passes."""
    detail, mean, variance = scratch
    cv2.boxFilter(strip, cv2.CV_32F, WINDOW, mean)
    detail[:] = strip
    detail -= mean
    cv2.blur(cv2.multiply(strip, strip, variance, 1, cv2.CV_32F), WINDOW, variance)
    np.subtract(np.square(mean, out=mean), variance, out=variance)
    cv2.threshold(variance, -noise, 0, cv2.THRESH_TRUNC, variance)
    detail *= np.divide(noise, variance, out=variance)
    return cv2.accumulate(strip, detail)


def denoise(image: Array) -> Array:
    """A uint8 frame with less noise; a clean frame comes back as it is."""
    sigma = noise_sigma(image)
    return image if sigma < CLEAN_SIGMA else wiener(image, sigma)


def denoise_for_networks(image: Array) -> Array:
    """The same, but a large frame is first halved, which is quicker and averages noise away."""
    while min(image.shape[:2]) >= 2 * NETWORK_SIDE:
        image = resize(image, image.shape[1] // 2, image.shape[0] // 2)
    return denoise(image)


class DenoiserSettings(Section):
    enabled: bool = setting(True, "", "Filter noisy frames; otherwise pass them on untouched")


class Denoiser(Stage):
    inputs = (topics.FRONT_IMAGE,)
    outputs = (topics.DENOISED,)
    trigger = topics.FRONT_IMAGE

    def __init__(self, settings: DenoiserSettings) -> None:
        self._settings = settings

    def step(self, now: float, inbox: Inbox) -> Iterator[Message]:
        frame = inbox.new(topics.FRONT_IMAGE)[-1]
        image = denoise(frame.image) if self._settings.enabled else frame.image
        yield Message(topics.DENOISED, Frame(frame.stamp, image))
