"""Pixels from image files and from ROS's raw encodings, as uint8 RGB or grey."""

import io
import warnings
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from drone_stack.core.errors import DroneStackError
from drone_stack.core.geometry import Array

MAX_PIXELS = 80_000_000
FILE_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP")  # none of these calls a program
JPEG_END = b"\xff\xd9"

# ROS names a mosaic by its first row; OpenCV by its second, from the second pixel.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    **{name: (1, conversion) for name, conversion in BAYER.items()},
}
# Bytes per sample, samples per pixel, and the conversion to RGB.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *rest) for name, rest in _LAYOUTS.items() for size in (1, 2)},
    "8uc1": (1, *_LAYOUTS["mono"]),
    "8uc3": (1, *_LAYOUTS["bgr"]),
    "8uc4": (1, *_LAYOUTS["bgra"]),
    **dict.fromkeys(["yuv422", "uyvy"], (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}
DEPTH_ENCODINGS = ("16uc1", "32fc1")


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise DroneStackError(f"{width} x {height} is outside 1 to {MAX_PIXELS:,} pixels")


def as_rgb(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def from_file(file: IO[bytes]) -> Array:
    """Upright by its EXIF tag, with 16 bits cut to 8 and alpha ignored."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of size, checked here, and of odd tags
            picture: Image.Image = Image.open(file, formats=FILE_FORMATS)
            check_size(*picture.size)
            if picture.format == "JPEG" and picture.mode == "RGB":
                file.seek(0)
                if (image := _whole_jpeg(file.read())) is not None:
                    return image
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode == "F":
                raise DroneStackError("its pixels are floating point, as depth is, not a photo's")
            if picture.mode.startswith("I"):
                return (np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8)
            mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
            return np.array(picture if picture.mode == mode else picture.convert(mode))
    except UnidentifiedImageError as error:
        raise DroneStackError(f"not a readable {', '.join(FILE_FORMATS)} image") from error
    except Image.DecompressionBombError as error:
        raise DroneStackError(f"the image has over {MAX_PIXELS:,} pixels") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise DroneStackError(f"the image is cut short or damaged ({error})") from error


def _whole_jpeg(jpeg: bytes) -> Array | None:
    """OpenCV is up to three times faster than Pillow here, but pads a file that is cut short."""
    if not jpeg.endswith(JPEG_END):
        return None
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def from_compressed(message: Any) -> Array:
    """The pixels of a sensor_msgs/CompressedImage."""
    original, _, stored = message.format.lower().partition(";")
    _refuse_depth(original)
    image = from_file(io.BytesIO(message.data))
    if image.ndim == 2:
        mosaic = BAYER.get(original.rstrip("0123456789"))
        return image if mosaic is None else cv2.cvtColor(image, mosaic)
    # The last word is what OpenCV's decoder gives, which is the file's own order reversed.
    swapped = stored.strip().endswith((" rgb8", " rgb16"))
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if swapped else image


def from_raw(message: Any) -> Array:
    """The pixels of a sensor_msgs/Image."""
    encoding, width, height = message.encoding.lower(), message.width, message.height
    _refuse_depth(encoding)
    if encoding not in ENCODINGS:
        raise DroneStackError(f"the image encoding '{message.encoding}' is not supported")
    check_size(width, height)
    sample_bytes, channels, conversion = ENCODINGS[encoding]
    rows = height * 3 // 2 if encoding.startswith("nv") else height  # chroma follows the luma
    row_bytes = width * channels * sample_bytes
    step = max(message.step, row_bytes)  # some drivers leave it 0, or count pixels
    if len(message.data) < rows * step:
        raise DroneStackError(f"{len(message.data)} bytes are too few for {width} x {height}")
    samples = message.data[: rows * step].reshape(rows, step)[:, :row_bytes]
    if sample_bytes == 2:
        samples = samples[:, 0 if message.is_bigendian else 1 :: 2]
    image = samples.reshape((rows, width) if channels == 1 else (rows, width, channels))
    if conversion is None:
        return np.array(image)
    try:
        return cv2.cvtColor(image, conversion)
    except cv2.error as error:
        raise DroneStackError(f"{width} x {height} is not a size for {encoding}") from error


def _refuse_depth(encoding: str) -> None:
    if encoding in DEPTH_ENCODINGS:
        raise DroneStackError(f"{encoding.upper()} is a depth image, not a camera's picture")
