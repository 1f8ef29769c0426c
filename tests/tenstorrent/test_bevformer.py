"""BEVFormer, on generated weights."""

from pathlib import Path

import pytest
from full_size import FullSizeChecks
from modes import LEAST_PCC, on_goldens, on_the_mock, pcc

from tapetum import BEVFormer, load_sample

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/surround"
FRAMES = [EXAMPLES / f"synthetic_6cam{end}.json" for end in ("", "_next")]


def drive(model):
    """For each frame, every query's logits and box."""
    rows = []
    for frame in FRAMES:
        out = model(**load_sample(frame), return_raw=True)
        boxes = out.raw["boxes"]
        # The centres, in metres, would drown the rest.
        rows += [out.raw["logits"], boxes[:, :2], boxes[:, 2:]]
    assert out.meta["stream"]["use_prev_bev"]
    return rows


@pytest.mark.parametrize("precision", ["fast", "accurate"])
def test_a_miniature(miniatures, precision, record):
    model, on_card = miniatures / "bevformer", {"device": "tenstorrent", "precision": precision}
    expected = drive(BEVFormer.from_pretrained(model, device="cpu", precision="fp32"))
    with on_goldens():
        actual = drive(BEVFormer.from_pretrained(model, **on_card))
    assert record("least PCC", min(map(pcc, actual, expected))) >= LEAST_PCC
    with on_the_mock() as p150, BEVFormer.from_pretrained(model, **on_card) as loaded:
        drive(loaded)
        with p150.compiling_nothing():
            drive(loaded)


def test_only_scores_and_boxes_leave_the_card(miniatures, golden):
    model = BEVFormer.from_pretrained(miniatures / "bevformer", device="tenstorrent")
    before = golden.counts["downloaded"]
    drive(model)
    queries, classes, codes = 10, 10, 10
    assert golden.counts["downloaded"] - before == len(FRAMES) * queries * (classes + codes)


class TestFullSize(FullSizeChecks):
    model_type = "bevformer"
