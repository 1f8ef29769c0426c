"""SAM 2, on generated weights; and with real ones, at full size."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from full_size import FullSizeChecks
from modes import LEAST_PCC, on_goldens, on_the_mock, pcc

from tapetum import Sam

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LEAST_IOU = 0.99
PROMPTS = {
    "cat.jpg": [{"points": [[220, 150]]}, {"boxes": [[10, 6, 396, 294]]}],
    "coffee.jpg": [
        {"boxes": [[168, 16, 414, 304], [72, 64, 484, 392]]},
        {"points": [[288, 144], [120, 260]], "labels": [1, 0]},
    ],
}


def ask_everything(sam):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    view = sam.embed(pixels)
    first = view(points=[[20, 15]], candidates=False, return_logits=True)
    refined = view(points=[[20, 15]], mask_input=first.logits[0], return_logits=True)
    boxes = view(boxes=[[2, 3, 30, 20], [8, 1, 38, 28]], return_logits=True)
    return [first.logits, refined.logits, boxes.logits]


@pytest.mark.parametrize("precision", ["fast", "accurate", "int8"])
def test_a_miniature(miniatures, precision):
    model = miniatures / "miniature"
    expected = ask_everything(Sam.from_pretrained(model, device="cpu", precision="fp32"))
    with on_goldens():
        actual = ask_everything(
            Sam.from_pretrained(model, device="tenstorrent", precision=precision)
        )
    assert min(map(pcc, actual, expected)) >= LEAST_PCC
    with (
        on_the_mock() as p150,
        Sam.from_pretrained(model, device="tenstorrent", precision=precision) as sam,
    ):
        ask_everything(sam)
        with p150.compiling_nothing():
            ask_everything(sam)


@cache
def answers_beside_the_cpus(model):
    def answers(**placement):
        sam = Sam.from_pretrained(model, warmup_variants="none", **placement)
        views = {name: sam.embed(EXAMPLES / name) for name in PROMPTS}
        return [views[name](**p, return_logits=True) for name in PROMPTS for p in PROMPTS[name]]

    expected = answers(device="cpu", precision="fp32")
    with on_goldens(trace=False):
        return list(zip(answers(device="tenstorrent"), expected, strict=True))


class RealWeightsChecks(FullSizeChecks):
    model: str

    def test_the_mock_accepts_every_prompt(self, p150):
        with Sam.from_pretrained(self.model, device="tenstorrent") as sam:
            ask_everything(sam)
            with p150.compiling_nothing():
                ask_everything(sam)

    def test_logits_agree(self, record):
        least = min(pcc(a.logits, e.logits) for a, e in answers_beside_the_cpus(self.model))
        assert record("least PCC of logits", least) >= LEAST_PCC

    def test_masks_agree(self, record):
        overlaps = np.concatenate(
            [
                (a.masks & e.masks).sum((1, 2)) / (a.masks | e.masks).sum((1, 2))
                for a, e in answers_beside_the_cpus(self.model)
            ]
        )
        record("least IoU", overlaps.min())
        assert record("mean IoU", overlaps.mean()) >= LEAST_IOU


class TestSamAtFullSize(RealWeightsChecks):
    model_type, model = "sam", "facebook/sam-vit-base"

    @pytest.mark.xfail(strict=True, reason="bfloat16 moves 8% of the cup, an ambiguous mask")
    def test_masks_agree(self, record):
        super().test_masks_agree(record)


class TestSam2AtFullSize(RealWeightsChecks):
    model_type, model = "sam2", "facebook/sam2.1-hiera-tiny"
