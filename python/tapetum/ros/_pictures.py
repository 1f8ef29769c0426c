"""Image and CompressedImage messages, as images that the models take."""

import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError

Pixels: TypeAlias = NDArray[np.uint8]
# OpenCV's names for what cv_bridge publishes unlabelled, and ROS's newer names for YUV.
SYNONYMS = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "yuv422": "uyvy"}
SYNONYMS |= {"yuv422_yuy2": "yuyv"}
PLAIN = re.compile(r"(mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)")


def file_of(message: Any) -> bytes:
    """A CompressedImage's, still to be decoded."""
    if re.search("bayer|26[45]|hevc|depth|zstd", message.format.lower()):
        raise InputError(
            f"its format is {message.format!r}; republish the camera as JPEG, PNG or raw images"
        )
    return bytes(message.data)


def pixels_of(message: Any) -> Pixels:
    """An Image's, as RGB or grey."""
    encoding = SYNONYMS.get(message.encoding.lower(), message.encoding.lower())
    if encoding in ("uyvy", "yuyv") and message.width % 2 == 0:
        return _from_yuv(_samples(message, 2, 1), encoding)
    if not (match := PLAIN.fullmatch(encoding)):
        raise InputError(
            f"its encoding is {message.encoding!r}, not mono, RGB, BGR, Bayer or YUV 4:2:2; "
            "republish the camera as bgr8"
        )
    layout, bits = match.groups()
    samples = _samples(message, len(layout) if layout[:3] in ("rgb", "bgr") else 1, int(bits) // 8)
    if layout.startswith("bayer"):
        return _from_mosaic(samples[:, :, 0], layout[-4:])
    return samples[:, :, 2::-1] if layout.startswith("bgr") else samples[:, :, :3]


def _samples(message: Any, channels: int, depth: int) -> Pixels:
    """The top byte of each."""
    height, width, step = message.height, message.width, message.step
    row = width * channels * depth
    if row == 0 or height == 0 or step < row or height * step > len(message.data):
        raise InputError(
            f"{width}x{height} pixels in rows of {step} bytes do not fit its {len(message.data)}"
        )
    rows = message.data[: height * step].reshape(height, step)[:, :row]
    return rows.reshape(height, width, channels, depth)[..., 0 if message.is_bigendian else -1]


def _from_yuv(samples: Pixels, order: str) -> Pixels:
    """BT.601 in the studio range, as cv_bridge has it."""
    luma = order.index("y")
    y = 1.164 * (np.maximum(samples[:, :, luma], 16).astype(np.float32) - 16) + 0.5
    chroma = samples[:, :, 1 - luma].astype(np.float32) - 128
    u, v = chroma[:, 0::2], chroma[:, 1::2]
    pixels = np.empty((*y.shape, 3), np.uint8)
    for channel, tint in enumerate((1.596 * v, -0.391 * u - 0.813 * v, 2.018 * u)):
        pixels[:, :, channel] = (y + tint.repeat(2, axis=1)).clip(0, 255)
    return pixels


def _from_mosaic(mosaic: Pixels, pattern: str) -> Pixels:
    """Each missing colour is the mean of the nearest samples of it."""
    height, width = mosaic.shape
    padded = np.pad(mosaic, 1, mode="reflect").astype(np.uint16)
    pixels = np.empty((height, width, 3), np.uint8)
    around = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    for row, column in ((0, 0), (0, 1), (1, 0), (1, 1)):
        colours = {(dy, dx): pattern[(row + dy) % 2 * 2 + (column + dx) % 2] for dy, dx in around}
        for channel, colour in enumerate("rgb"):
            steps = [step for step in around if colours[step] == colour]
            steps = [(0, 0)] if (0, 0) in steps else steps
            total = sum(
                padded[1 + row + dy : 1 + height + dy : 2, 1 + column + dx : 1 + width + dx : 2]
                for dy, dx in steps
            )
            pixels[row::2, column::2, channel] = (total + len(steps) // 2) // len(steps)
    return pixels
