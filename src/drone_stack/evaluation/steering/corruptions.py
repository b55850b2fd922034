"""The paper's four corruptions. It gives no strengths, so these are ImageNet-C's."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array

STRENGTHS = {  # by severity; pixels run from 0 to 1
    "brightness": {1: 0.1, 3: 0.3, 5: 0.5},  # added to HSV's value
    "contrast": {1: 0.4, 3: 0.2, 5: 0.05},  # share that is left
    "blur": {1: 1.0, 3: 3.0, 5: 6.0},  # Gaussian, in pixels
    "noise": {1: 0.08, 3: 0.18, 5: 0.38},  # Gaussian
}


def corrupted(image: Array, kind: str, severity: int, rng: np.random.Generator) -> Array:
    strength = STRENGTHS[kind][severity]
    if kind == "blur":
        return cv2.GaussianBlur(image, (0, 0), strength)
    if kind == "brightness":
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
        brighter = cv2.add(hsv, np.array([0, 0, 255 * strength, 0]))
        return cv2.cvtColor(brighter, cv2.COLOR_HSV2RGB_FULL)
    if kind == "contrast":
        mean = np.array(cv2.mean(image))
        return cv2.add(cv2.convertScaleAbs(image, alpha=strength), mean * (1 - strength))
    noise = rng.standard_normal(image.shape, np.float32) * np.float32(255 * strength)
    return cv2.add(image, noise, dtype=cv2.CV_8U)
