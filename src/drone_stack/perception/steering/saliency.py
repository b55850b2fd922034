"""Grad-CAM maps as pictures. The network itself gives each patch's share of a head's score."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array


def heat_map(patches: Array, width: int, height: int) -> Array:
    """Evidence for a head as uint8, 255 where it is strongest; all 0 if there is none."""
    evidence = np.maximum(patches, 0).astype(np.float32)
    evidence *= 255 / max(float(evidence.max()), 1e-7)
    return np.asarray(cv2.resize(evidence, (width, height)).round().astype(np.uint8))


def overlay(image: Array, patches: Array) -> Array:
    """An RGB frame, coloured where the evidence lies and left as it is elsewhere."""
    heat = heat_map(patches, image.shape[1], image.shape[0])
    colours = cv2.applyColorMap(heat, cv2.COLORMAP_TURBO)[..., ::-1]
    opacity = 0.6 * np.sqrt(heat[..., None] / 255)
    return np.asarray((image * (1 - opacity) + colours * opacity).astype(np.uint8))
