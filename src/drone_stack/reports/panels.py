"""One camera's picture, with what the networks saw in it."""

from collections.abc import Mapping

import cv2
import numpy as np

from drone_stack.core import topics
from drone_stack.core.camera import resize
from drone_stack.core.data import Frame
from drone_stack.core.geometry import Array
from drone_stack.core.topics import Topic
from drone_stack.perception.landing.classes import PALETTE

PANEL_WIDTH, PANEL_HEIGHT = 320, 240
STALE_OVERLAY_S = 0.35
OVERLAY_OPACITY = 0.5

# Each camera's overlays. The first that is fresh is drawn.
OVERLAYS = {
    topics.FRONT_IMAGE: (topics.AVOIDANCE_MASK, topics.SALIENCY),
    topics.DOWN_IMAGE: (topics.LANDING_MASK,),
}
MASK_COLOURS = np.vstack([PALETTE, np.zeros((256 - len(PALETTE), 3), np.uint8)])[:, None]
HEAT_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]


def fitted(frame: Frame) -> Frame:
    """As large as fits in a panel."""
    height, width = frame.image.shape[:2]
    scale = min(PANEL_WIDTH / width, PANEL_HEIGHT / height)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    return Frame(frame.stamp, resize(frame.image, width, height))


def panel(camera: Topic[Frame], frames: Mapping[Topic[Frame], Frame]) -> Array:
    picture = np.zeros((PANEL_HEIGHT, PANEL_WIDTH, 3), np.uint8)
    if (frame := frames.get(camera)) is None:
        font = cv2.FONT_HERSHEY_SIMPLEX
        return cv2.putText(picture, "no image", (115, 125), font, 0.6, (160,) * 3)
    image = fitted(frame).image
    height, width = image.shape[:2]
    for overlay in filter(None, map(frames.get, OVERLAYS[camera])):
        if overlay.image.ndim == 2 and abs(overlay.stamp - frame.stamp) <= STALE_OVERLAY_S:
            tint = _with_saliency if camera == topics.FRONT_IMAGE else _with_mask
            image = tint(image, overlay.image)
            break
    top, left = (PANEL_HEIGHT - height) // 2, (PANEL_WIDTH - width) // 2
    picture[top : top + height, left : left + width] = image
    return picture


def _with_saliency(image: Array, saliency: Array) -> Array:
    heat = resize(saliency, image.shape[1], image.shape[0])
    opacity = heat * np.float32(OVERLAY_OPACITY / 255)
    return cv2.blendLinear(_coloured(heat, HEAT_COLOURS), image, opacity, 1 - opacity)


def _with_mask(image: Array, mask: Array) -> Array:
    classes = cv2.resize(mask, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    colours = _coloured(classes, MASK_COLOURS)
    return cv2.addWeighted(colours, OVERLAY_OPACITY, image, 1 - OVERLAY_OPACITY, 0)


def _coloured(values: Array, table: Array) -> Array:
    return cv2.applyColorMap(values, np.ascontiguousarray(table).reshape(256, 1, 3))
