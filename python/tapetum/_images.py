"""Images in, from whatever holds them, and pictures out."""

import os
import sys
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import PathLike, as_array, as_dense, as_path, is_tensor, naming, refuse
from ._errors import InputError

ImageLike: TypeAlias = PathLike | bytes | bytearray | memoryview | IO[bytes] | ArrayLike
"""A path, a file or its bytes, a PIL image, or an array or tensor of RGB."""

CHANNEL_COUNTS = (1, 3, 4)
PREVIEW_SIDE = 1024
# Resampling and colour conversion leave floats a little outside their range.
FLOAT_SLACK = 0.5 / 255


def as_image(image: Any) -> _native.Image:
    if isinstance(image, str | os.PathLike):
        path = as_path("image", image)
        with naming("image"):
            return _native.Image.from_bytes(_contents_of_file(path), repr(path))
    if isinstance(image, getattr(sys.modules.get("PIL.Image"), "Image", ())):
        pixels = _pixels_of_pillow(image)
    elif isinstance(image, bytes | bytearray | memoryview) or hasattr(image, "read"):
        contents = _contents_of(image)
        with naming("image"):
            return _native.Image.from_bytes(contents, "these bytes")
    elif hasattr(image, "__array__") or hasattr(image, "__array_interface__"):
        pixels = _channels_last(as_array("image", image), is_tensor(image))
    else:
        refuse("image", "one path, file, bytes, PIL image, array or tensor", image)
    with naming("image"):
        _native.check_size(pixels.shape[1], pixels.shape[0])
    return _native.Image.from_pixels(_as_bytes(pixels))


def undecoded(image: Any) -> bytes | None:
    """The contents of an image that is a file, for a model that decodes several at once."""
    if isinstance(image, str | os.PathLike):
        return _contents_of_file(as_path("image", image))
    if isinstance(image, bytes | bytearray | memoryview) or hasattr(image, "read"):
        return _contents_of(image)
    return None


def _contents_of_file(path: str) -> bytes:
    """The engine would map it, and die if it were rewritten; nor could Ctrl-C stop it at a pipe."""
    limit = _native.most_file_bytes
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise InputError(f"{path!r} is larger than the limit of {limit >> 30} GiB")
            return file.read(size or limit + 1)
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot read {path!r}: {getattr(error, 'strerror', error)}") from None


def _contents_of(source: Any) -> bytes:
    try:
        contents = source.read(_native.most_file_bytes + 1) if hasattr(source, "read") else source
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"image cannot be read as a binary file: {error}") from None
    if not isinstance(contents, bytes | bytearray | memoryview):
        refuse("image", "a file opened in binary mode", source)
    return bytes(contents)


def _pixels_of_pillow(image: Any) -> NDArray[Any]:
    from PIL import ImageOps

    try:
        image = ImageOps.exif_transpose(image)
        # Converting these to RGB would clip them.
        if image.mode == "F" or image.mode.startswith("I"):
            deep = as_array("image", image)[:, :, None]
            return deep.clip(0, 65535).astype(np.uint16) if image.mode == "I" else deep
        transparent = image.mode[-1] in "Aa" or "transparency" in image.info
        return np.asarray(image.convert("RGBA" if transparent else "RGB"))
    except (OSError, ValueError) as error:
        raise InputError(f"image cannot be read by Pillow: {error}") from None


def _channels_last(array: NDArray[Any], prefers_first: bool) -> NDArray[Any]:
    pixels = array[0] if array.ndim == 4 and len(array) == 1 else array
    if pixels.ndim == 2:
        return pixels[:, :, None]
    if pixels.ndim == 3:
        first, last = pixels.shape[0] in CHANNEL_COUNTS, pixels.shape[2] in CHANNEL_COUNTS
        if first and (prefers_first or not last):
            return pixels.transpose(1, 2, 0)
        if last:
            return pixels
    refuse("image", "[H, W], [H, W, C] or [C, H, W], with 1, 3 or 4 channels", array)


def _as_bytes(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.uint16:
        return (pixels >> 8).astype(np.uint8)
    if pixels.dtype.kind != "f":
        raise InputError(f"image must be uint8, uint16 or floats in [0, 1], not {pixels.dtype}")
    least, most = pixels.min(), pixels.max()
    if not (least > -FLOAT_SLACK and most < 1 + FLOAT_SLACK):
        raise InputError(
            f"image holds floats from {least:g} to {most:g}, but they must lie in [0, 1]; "
            "divide by 255, or undo any normalisation"
        )
    scaled: NDArray[Any] = np.multiply(pixels, 255, dtype=np.float32)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """A uint8 array of RGB, RGBA or grey pixels that can save itself, and shows in Jupyter."""

    def save(self, path: PathLike) -> None:
        """Writes .png, .jpg or .webp. The file appears whole or not at all."""
        pixels = self._pixels()
        if pixels is None:
            refuse("a picture", "uint8 [H, W] or [H, W, C], with 1, 3 or 4 channels", self)
        target = as_path("path", path)
        with naming("path"):
            _native.save_picture(pixels, target)

    def _repr_png_(self) -> bytes | None:
        pixels = self._pixels()
        return None if pixels is None else _native.preview_png(pixels, PREVIEW_SIDE)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic on a picture gives plain arrays and numbers."""
        return array[()] if array.ndim == 0 else array

    def _pixels(self) -> NDArray[Any] | None:
        pixels = np.asarray(self)[:, :, None] if self.ndim == 2 else np.asarray(self)
        drawable = pixels.ndim == 3 and pixels.shape[2] in CHANNEL_COUNTS and pixels.size > 0
        return as_dense(pixels) if drawable and pixels.dtype == np.uint8 else None
