"""Photos as the default model takes them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps


def upright(path: Path) -> Any:
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def pixels_of(image: Any, checkpoint: Path) -> Any:
    """The input of a SAM 2 encoder, resized by Pillow as Tapetum resizes it."""
    settings = json.loads((checkpoint / "preprocessor_config.json").read_text())
    size = settings["size"]["width"], settings["size"]["height"]
    values = np.asarray(image.resize(size, Image.Resampling.BILINEAR)) / 255
    values = (values - settings["image_mean"]) / settings["image_std"]
    return np.ascontiguousarray(values.transpose(2, 0, 1)[None], dtype=np.float32)
