"""Generated surfaces that tile, and optionally the user's photographs."""

from pathlib import Path

import cv2
import numpy as np

from drone_stack.core.camera import resize
from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array

Colour = tuple[float, float, float]  # RGB, 0 to 1


def fractal_noise(rng: np.random.Generator, size: int, smoothness: float = 1.0) -> Array:
    """Tiling noise (size, size) of unit variance, with amplitudes of frequency^-smoothness."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    frequency[0, 0] = np.inf
    phases = np.exp(2j * np.pi * rng.random(frequency.shape))
    noise = np.fft.irfft2(phases / frequency**smoothness, (size, size))
    return np.asarray(noise / noise.std(), np.float32)


def mottled(
    rng: np.random.Generator, first: Colour, second: Colour, size: int = 128, grain: float = 0.12
) -> Array:
    """Patches of two colours under a finer grain, RGB uint8."""
    share = np.clip(0.5 + 0.4 * fractal_noise(rng, size, 1.5), 0, 1)[..., None]
    colour = share * np.float32(np.array(first)) + (1 - share) * np.float32(np.array(second))
    shade = 1 + grain * fractal_noise(rng, size, 0.9)[..., None]
    return np.asarray(np.clip(255 * colour * shade, 0, 255), np.uint8)


def tiled(rng: np.random.Generator, colour: Colour, tiles: int = 8, size: int = 256) -> Array:
    """Slabs, boards or roof tiles: cells of varied shade with dark joints."""
    shades = cv2.resize(rng.normal(1, 0.06, (tiles, tiles)), (size, size), interpolation=0)
    joints = np.arange(size) % (size // tiles) == 0
    shades[joints] = shades[:, joints] = 0.7
    surface = mottled(rng, colour, colour, size, grain=0.05)
    return np.asarray(np.clip(surface * shades[..., None], 0, 255), np.uint8)


def photographs(folder: Path | None, size: int = 256) -> list[Array]:
    """Every picture in `folder`, square and RGB; none without a folder."""
    if folder is None:
        return []
    files = [file for file in sorted(folder.iterdir()) if cv2.haveImageReader(str(file))]
    images = [cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files]
    readable = [resize(image, size, size) for image in images if image is not None]
    if not readable:
        raise DroneStackError(f"{folder} holds no photograph to use as a texture")
    return readable
