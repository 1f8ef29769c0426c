"""`eval` against pycocotools, Python's random numbers, and a figure measured with PyTorch."""

import json
import random

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from sam_oracle import EXAMPLES

MODEL = ("-m", "facebook/sam2.1-hiera-tiny", "--precision", "fp32")
WIDTH, HEIGHT = 150, 100


def evaluate(tapetum, dataset, *flags):
    return json.loads(tapetum("eval", *MODEL, "--dataset", dataset, *flags, "--json").stdout)


@pytest.mark.slow
def test_boxes_on_coco_give_pytorchs_figure(tapetum, shared_data):
    metrics = evaluate(tapetum, shared_data / "images/coco/instances.json")["metrics"]
    assert (metrics["num_samples"], metrics["num_failed"], metrics["num_crowds"]) == (151, 0, 2)
    assert metrics["mIoU"] == pytest.approx(0.787, abs=0.003)


@pytest.fixture
def scribbles(tmp_path):
    """A COCO file of polygons that cross themselves and the image's edges, and their masks."""
    Image.open(EXAMPLES / "cat.jpg").resize((WIDTH, HEIGHT)).save(tmp_path / "cat.png")
    generator = np.random.default_rng(0)
    outlines = [
        [
            generator.uniform(-20, (WIDTH + 20, HEIGHT + 20), (corners, 2))
            .round(2)
            .ravel()
            .tolist()
            for corners in generator.integers(3, 9, size=1 + number % 2)
        ]
        for number in range(40)
    ]
    document = {
        "images": [{"id": 1, "file_name": "cat.png"}],
        "annotations": [{"image_id": 1, "segmentation": outline} for outline in outlines],
    }
    (tmp_path / "instances.json").write_text(json.dumps(document))
    encoded = (coco_mask.merge(coco_mask.frPyObjects(o, HEIGHT, WIDTH)) for o in outlines)
    return tmp_path, [coco_mask.decode(rle).astype(bool) for rle in encoded]


def click_on(truth, generator):
    rows, columns = np.nonzero(truth)
    x, y = int(columns.mean()), int(rows.mean())
    if truth[y, x]:
        return [x, y]
    place = generator.randrange(rows.size)
    return [int(columns[place]), int(rows[place])]


def test_samples_clicks_and_scores_are_those_that_python_gets(tapetum, scribbles):
    folder, masks = scribbles
    seed, count = 7, 30
    truths = [masks[i] for i in np.random.default_rng(seed).permutation(len(masks))[:count]]
    generator = random.Random(seed)
    prompts = [{"points": [click_on(truth, generator)]} for truth in truths]
    assert generator.random() != random.Random(seed).random(), "no click was drawn at random"
    (folder / "prompts.txt").write_text(json.dumps(prompts))
    done = tapetum(
        "segment", folder / "cat.png", *MODEL, "--prompts", folder / "prompts.txt", "--json"
    )
    ious, dices = [], []
    for result, truth in zip(json.loads(done.stdout)["results"], truths, strict=True):
        rle = coco_mask.frPyObjects(result["instances"][0]["mask_rle"], HEIGHT, WIDTH)
        mask = coco_mask.decode(rle).astype(bool)
        ious.append((mask & truth).sum() / (mask | truth).sum())
        dices.append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))

    flags = ("--samples", count, "--seed", seed, "--column", "prompt_mode=point")
    metrics = evaluate(tapetum, folder, *flags)["metrics"]
    assert metrics["mIoU"] == pytest.approx(np.mean(ious), abs=1e-9)
    assert metrics["dice"] == pytest.approx(np.mean(dices), abs=1e-9)
