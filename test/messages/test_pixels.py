from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.messages import pixels

R, G, B = COLOUR = (200, 100, 30)
# BT.601, studio range.
Y = round(16 + 0.257 * R + 0.504 * G + 0.098 * B)
U = round(128 - 0.148 * R - 0.291 * G + 0.439 * B)
V = round(128 + 0.439 * R - 0.368 * G - 0.071 * B)
WIDTH, HEIGHT = 8, 4


def tiled(*rows):
    return np.tile(np.array(rows, np.uint8), (HEIGHT // len(rows), WIDTH // 2))


ROWS = {
    "rgb8": tiled([R, G, B] * 2),
    "bgr8": tiled([B, G, R] * 2),
    "8UC3": tiled([B, G, R] * 2),
    "rgba8": tiled([R, G, B, 9] * 2),
    "bgra8": tiled([B, G, R, 9] * 2),
    "bgr16": tiled([1, B, 1, G, 1, R] * 2),
    "bayer_rggb8": tiled([R, G], [G, B]),
    "bayer_bggr8": tiled([B, G], [G, R]),
    "bayer_gbrg8": tiled([G, B], [R, G]),
    "bayer_grbg8": tiled([G, R], [B, G]),
    "bayer_rggb16": tiled([1, R, 1, G], [1, G, 1, B]),
    "yuv422": tiled([U, Y, V, Y]),
    "yuv422_yuy2": tiled([Y, U, Y, V]),
    "nv12": np.vstack([tiled([Y, Y]), tiled([U, V])[: HEIGHT // 2]]),
    "nv21": np.vstack([tiled([Y, Y]), tiled([V, U])[: HEIGHT // 2]]),
}


def raw(encoding, rows, **changes):
    fields = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1], "is_bigendian": 0}
    return SimpleNamespace(encoding=encoding, data=rows.ravel(), **fields | changes)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("encoding", ROWS)
def test_each_encoding_gives_the_colour(encoding, padding):
    image = pixels.from_raw(raw(encoding, np.pad(ROWS[encoding], ((0, 0), (0, padding)))))
    assert image.shape == (HEIGHT, WIDTH, 3) and image.dtype == np.uint8
    assert np.abs(image - np.array(COLOUR)).max() <= 2


@pytest.mark.parametrize(("big", "grey"), [(0, 0xAB), (1, 0x12)])
def test_byte_order(big, grey):
    image = pixels.from_raw(raw("mono16", tiled([0x12, 0xAB] * 2), is_bigendian=big))
    assert (image == grey).all()


@pytest.mark.parametrize(
    ("encoding", "changes", "cause"),
    [
        ("32FC1", {}, "depth"),
        ("h264", {}, "'h264' is not supported"),
        ("rgb8", {"height": 5}, "too few"),
        ("rgb8", {"height": 0}, "outside"),
        ("rgb8", {"height": 10**5, "width": 10**5}, "outside"),
    ],
)
def test_unusable_images(encoding, changes, cause):
    with pytest.raises(DroneStackError, match=cause):
        pixels.from_raw(raw(encoding, ROWS["rgb8"], **changes))


@pytest.mark.parametrize(
    ("form", "given_to_opencv"),
    [
        ("", ROWS["bgr8"].reshape(HEIGHT, WIDTH, 3)),
        ("rgb8; png compressed bgr8", ROWS["bgr8"].reshape(HEIGHT, WIDTH, 3)),
        ("rgb8; png compressed rgb8", ROWS["rgb8"].reshape(HEIGHT, WIDTH, 3)),
        ("bayer_rggb8; png compressed ", ROWS["bayer_rggb8"]),
    ],
)
def test_compressed_formats(form, given_to_opencv):
    message = SimpleNamespace(format=form, data=cv2.imencode(".png", given_to_opencv)[1])
    assert (pixels.from_compressed(message) == COLOUR).all()
