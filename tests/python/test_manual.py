"""The examples, with the real default model, and the manual's Python."""

import json

import numpy as np
import pytest
from places import EXAMPLES, assert_shows_the_cat, python, snippets
from pycocotools import mask as coco_mask


def test_segment(workplace):
    assert snippets("README.md", "python")[0] in (EXAMPLES / "segment.py").read_text()
    done = python("-W", "error", EXAMPLES / "segment.py", cwd=workplace)
    assert done.stdout.startswith("<Segmentation 1 mask of 451x300, scores [0.")
    assert_shows_the_cat(workplace / "mask.png")


@pytest.mark.slow
def test_label(workplace):
    python(EXAMPLES / "label.py", cwd=workplace)
    records = json.loads((workplace / "labels.json").read_text())
    masks = [coco_mask.decode(record["segmentation"]) for record in records]
    centres = [(172, 115), (318, 135), (263, 240)]
    assert np.array_equal([[mask[y, x] for x, y in centres] for mask in masks], np.eye(3))


def test_the_pages_snippets_run_in_order(workplace, miniature):
    (workplace / "page.py").write_text("\n".join(snippets("docs/python.md", "python")))
    printed = python("page.py", cwd=workplace, env={"SAM_WEIGHTS_DIR": miniature}).stdout
    assert str(miniature) in printed and "['batch', 3]" in printed
