"""A frame of six cameras, as the JSON and images that the extension takes."""

import base64
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arguments import PathLike, as_array, as_path, naming, refuse
from ._errors import InputError
from ._images import ImageLike, as_image, undecoded

DEEPEST_NESTING = 16


@dataclass(frozen=True)
class CameraImage:
    """One camera's image. What it leaves out comes from the call's `calibration`."""

    camera: str
    image: ImageLike
    intrinsics: Any = None
    T_ref_from_camera: Any = None


Cameras: TypeAlias = Mapping[str, Any] | Sequence[CameraImage | Mapping[str, Any]]


def load_sample(path: PathLike) -> dict[str, Any]:
    """Reads a sample manifest as the keywords of a BEVFormer call: `model(**load_sample(path))`.

    Raises:
        InputError: The file cannot be read, or does not name each of the six cameras once.
    """
    text, paths = _native.read_sample(os.path.expanduser(as_path("path", path)))  # noqa: PTH111
    sample: dict[str, Any] = json.loads(text)
    for entry, image in zip(sample["images"], paths, strict=True):
        entry["path"] = os.fspath(image)
    return sample


def as_request(
    images: Cameras, fields: Mapping[str, Any]
) -> tuple[str, list[bytes | _native.Image]]:
    """In the JSON, each image is replaced by its place in the list."""
    taken: list[bytes | _native.Image] = []

    def take(where: str, given: Any) -> Any:
        if isinstance(given, CameraImage):
            given = vars(given)
        entry = dict(given) if isinstance(given, Mapping) else {"image": given}
        if isinstance(entry.get("data"), str):
            entry["data"] = _from_base64(f"{where}['data']", entry["data"])
        for key in ("image", "path", "data"):
            if entry.get(key) is not None:
                with naming(where):
                    taken.append(undecoded(entry[key]) or as_image(entry[key]))
                entry[key] = len(taken) - 1
        return _plain(where, entry)

    entries: Any
    if isinstance(images, Mapping):
        entries = {str(name): take(f"images[{name!r}]", images[name]) for name in images}
    elif isinstance(images, list | tuple):
        entries = [take(f"images[{index}]", entry) for index, entry in enumerate(images)]
    else:
        refuse("images", "a list of cameras, or a dict from each one's name to its image", images)
    request = {"images": entries} | {name: _plain(name, fields[name]) for name in fields}
    return json.dumps(request), taken


def _from_base64(where: str, text: str) -> bytes:
    """As the body of POST /predict has it, perhaps in lines or as a data: URL."""
    try:
        return base64.b64decode("".join(text.rpartition(";base64,")[2].split()), validate=True)
    except ValueError:
        raise InputError(f"{where} is not base64; give a file's name as 'path'") from None


def _plain(where: str, value: Any, depth: int = 0) -> Any:
    """With lists and numbers for arrays and tensors."""
    if depth > DEEPEST_NESTING:
        raise InputError(f"{where} is nested over {DEEPEST_NESTING} deep")
    if isinstance(value, Mapping):
        return {str(key): _plain(f"{where}.{key}", value[key], depth + 1) for key in value}
    if isinstance(value, list | tuple):
        return [_plain(where, item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{where} holds {value}, which is not a finite number")
    if value is None or isinstance(value, str | int | float):
        return value
    if not isinstance(value, np.generic) and not hasattr(value, "__array__"):
        refuse(where, "made of dicts, lists, arrays, numbers and strings", value)
    return _plain(where, as_array(where, value).tolist(), depth + 1)
