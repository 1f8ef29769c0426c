"""SAM3, on generated weights."""

import numpy as np
import pytest
from full_size import LEAST_SHARE, FullSizeChecks, flops_on_card
from modes import LEAST_PCC, on_goldens, on_the_mock, pcc

from tapetum import Sam3


def ask_everything(sam3):
    view = sam3.embed(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8))
    phrases = ["car", {"text": "a red cat", "example_boxes": [[2, 3, 30, 20]]}]
    found = view(prompts=phrases, threshold=0, return_logits=True)
    return found.scores, found.logits, view(points=[[20, 15]], return_logits=True).logits


@pytest.mark.parametrize("precision", ["fast", pytest.param("accurate", marks=pytest.mark.slow)])
def test_a_miniature(miniatures, precision, record):
    model, on_card = miniatures / "sam3", {"device": "tenstorrent", "precision": precision}
    scores, masks, click = ask_everything(
        Sam3.from_pretrained(model, device="cpu", precision="fp32")
    )
    with on_goldens():
        our_scores, our_masks, our_click = ask_everything(Sam3.from_pretrained(model, **on_card))
    assert min(pcc(our_scores, scores), pcc(our_click, click)) >= LEAST_PCC
    # Near-ties may change the order of the instances.
    least = min(max(pcc(ours, mask) for ours in our_masks) for mask in masks)
    assert record("least PCC of a mask", least) >= LEAST_PCC
    with on_the_mock() as p150, Sam3.from_pretrained(model, **on_card) as sam3:
        ask_everything(sam3)
        with p150.compiling_nothing():
            ask_everything(sam3)


def test_the_neck_decoder_and_mask_head_are_on_the_card_too(miniatures, golden):
    shares = flops_on_card(miniatures / "sam3")
    assert len(shares) == 6
    assert min(shares.values()) >= LEAST_SHARE


class TestSam3AtFullSize(FullSizeChecks):
    model_type = "sam3"
