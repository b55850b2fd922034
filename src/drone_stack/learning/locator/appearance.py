"""Other days, made from the one that was seen: light, season, haze, specks and noise."""

import cv2
import numpy as np

from drone_stack.core.geometry import Array


def another_day(image: Array, inverse_depth: Array | None, rng: np.random.Generator) -> Array:
    """`image` (RGB uint8) under random conditions. Without depth, haze is even."""
    picture: Array = image.astype(np.float32) / 255
    if rng.random() < 0.3:
        picture = _recolour_one_hue(picture, rng)
    if rng.random() < 0.35:
        picture = _patchy_light(picture, rng)
    if rng.random() < 0.45:
        picture = _haze(picture, inverse_depth, rng)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    saturation = 0.0 if rng.random() < 0.3 else rng.uniform(0.4, 1.2)
    picture = (grey + saturation * (picture - grey)) * rng.normal(1, 0.05, 3).astype(np.float32)
    picture = cv2.pow(np.clip(picture, 0, 1), float(np.exp(rng.normal(0, 0.35))))
    if rng.random() < 0.3:
        _specks(picture, rng)
    if rng.random() < 0.5:
        picture = picture + rng.uniform(0, 0.05) * rng.standard_normal(grey.shape, np.float32)
    if rng.random() < 0.4:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.2))
    return np.asarray(np.clip(picture * 255, 0, 255), np.uint8)


def _recolour_one_hue(picture: Array, rng: np.random.Generator) -> Array:
    """Whatever has the colour of one pixel turns white or dark: snow on grass, the sky at night."""
    soft = cv2.blur(picture, (5, 5))
    chosen = soft[rng.integers(soft.shape[0]), rng.integers(soft.shape[1])]
    distance = cv2.transform((soft - chosen) ** 2, np.ones((1, 3)))
    share = 0.85 * np.exp(distance / np.float32(-rng.uniform(0.01, 0.08)))[..., None]
    return np.asarray(picture + share * (np.float32(rng.choice((0.05, 0.95))) - picture))


def _patchy_light(picture: Array, rng: np.random.Generator) -> Array:
    """Lamps and shadows."""
    gains = np.exp(rng.normal(-0.2, 0.7, (4, 6))).astype(np.float32)
    gain = cv2.resize(gains, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.clip(picture * gain[..., None], 0, 1))


def _haze(picture: Array, inverse_depth: Array | None, rng: np.random.Generator) -> Array:
    clear: Array = np.array(rng.uniform(0.4, 1), np.float32)
    if inverse_depth is not None:
        # Relative to the scene's own depth, so that a room and a valley are treated alike.
        nearness = inverse_depth / (np.quantile(inverse_depth[::8, ::8], 0.7) + 1e-6)
        clear = np.exp(-rng.uniform(0.05, 0.6) / (nearness + 0.05)).astype(np.float32)[..., None]
    airlight = np.float32(rng.uniform(0.55, 0.92))
    return np.asarray(airlight + clear * (picture - airlight))


def _specks(picture: Array, rng: np.random.Generator) -> None:
    """Drops, flakes and dust, in place."""
    count = rng.integers(20, 250)
    starts = rng.uniform(0, picture.shape[1::-1], (count, 2))
    smear = rng.normal(0, (1, 5)) * rng.random((count, 1))
    lines = np.stack([starts, starts + smear], axis=1).astype(np.int32)
    shade = rng.uniform(0.7, 1)
    cv2.polylines(picture, list(lines), False, (shade, shade, shade))
