"""`segment --everything` on real weights, against transformers' pipeline."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco
from revisions import REVISIONS
from sam_oracle import EXAMPLES
from transformers import pipeline

MODEL = "facebook/sam2.1-hiera-tiny"
# The pipeline's grid is wrong on photos that are not square.
SQUARE = EXAMPLES / "astronaut.jpg"


@pytest.mark.slow
def test_it_finds_the_pipelines_masks(tapetum):
    generator = pipeline("mask-generation", model=MODEL, revision=REVISIONS[MODEL], device="cpu")
    found = generator(str(SQUARE), points_per_crop=10, points_per_batch=4, pred_iou_thresh=0.8)
    theirs = [coco.encode(np.asfortranarray(mask, np.uint8)) for mask in found["masks"]]
    flags = ["--points-per-side=10", "--precision=fp32", "--output-mode=coco_rle", "--json"]
    records = json.loads(tapetum("segment", SQUARE, "--everything", *flags).stdout)["records"]
    overlaps = coco.iou([each["segmentation"] for each in records], theirs, [0] * len(theirs))
    assert len(theirs) >= 5
    assert (overlaps.max(axis=0) >= 0.95).mean() >= 0.95
    assert (overlaps.max(axis=1) >= 0.95).mean() >= 0.95


def test_it_is_not_left_to_int8(tapetum):
    result = tapetum("segment", SQUARE, "--everything", "--points-per-side=1", "--json")
    assert json.loads(result.stdout)["precision"] in ("fp32", "bf16")
