"""The automatic mask generator."""

from __future__ import annotations

import json
import math
import time
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._arguments import as_text, refuse, refuse_unknown
from ._images import ImageLike, as_image
from ._segmentation import Segmentation, segmentation_from


class Generator(TypedDict, total=False):
    points_per_side: int
    points_per_batch: int
    pred_iou_thresh: float | None
    stability_score_thresh: float
    stability_score_offset: float
    mask_threshold: float
    box_nms_thresh: float
    crop_n_layers: int
    crop_nms_thresh: float
    crop_overlap_ratio: float
    crop_n_points_downscale_factor: int
    min_mask_region_area: int
    use_m2m: bool
    multimask_output: bool


def segmentation(
    sam: _native.Sam,
    given: ImageLike | _native.Image,
    features: _native.Features | None,
    parameters: Generator,
) -> Segmentation:
    start = time.perf_counter()
    image = given if isinstance(given, _native.Image) else as_image(given)
    decode_ms = (time.perf_counter() - start) * 1000
    found = _native.generate(sam, image, features, _as_json(parameters), decode_ms)
    return segmentation_from(*found.unpack(), None, image.pixels())


def records(
    sam: _native.Sam, image: ImageLike, output_mode: str, parameters: Generator
) -> list[dict[str, Any]]:
    if as_text("output_mode", output_mode) not in ("binary_mask", "uncompressed_rle", "coco_rle"):
        refuse("output_mode", "'binary_mask', 'uncompressed_rle' or 'coco_rle'", output_mode)
    found = _native.generate(sam, as_image(image), None, _as_json(parameters), 0)
    dense = output_mode == "binary_mask"
    listed: list[dict[str, Any]] = json.loads(
        found.to_records("coco_rle" if dense else output_mode)
    )
    if dense:
        for record, mask in zip(listed, found.unpack()[1], strict=True):
            record["segmentation"] = mask
    return listed


def _as_json(parameters: Generator) -> str:
    refuse_unknown(parameters, Generator, "a parameter of the mask generator")
    plain = {}
    for name, given in parameters.items():
        value = given.item() if isinstance(given, np.generic) else given
        is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
        if value is not None and not is_number:
            refuse(name, "a finite number, or True or False", given)
        plain[name] = value
    return json.dumps(plain)
