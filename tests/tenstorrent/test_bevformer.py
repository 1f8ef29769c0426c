"""BEVFormer, on generated weights."""

import json
from pathlib import Path

import numpy as np
import pytest
from full_size import FullSizeChecks
from modes import LEAST_PCC, on_goldens, on_the_mock, pcc

from tapetum import BEVFormer, InputError, load_sample

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/surround"
FRAMES = [EXAMPLES / f"synthetic_6cam{end}.json" for end in ("", "_next")]


def drive(model):
    """For each frame, every query's logits and box."""
    rows = []
    for frame in FRAMES:
        sample = load_sample(frame)
        sample["stream"]["reset"] = frame == FRAMES[0]
        out = model(**sample, return_raw=True)
        boxes = out.raw["boxes"]
        # The centres, in metres, would drown the rest.
        rows += [out.raw["logits"], boxes[:, :2], boxes[:, 2:]]
    assert out.meta["stream"]["use_prev_bev"]
    return rows


@pytest.mark.parametrize("precision", ["fast", pytest.param("accurate", marks=pytest.mark.slow)])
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


def test_the_history_stays_on_the_card(miniatures, golden):
    model = BEVFormer.from_pretrained(miniatures / "bevformer", device="tenstorrent")
    before = golden.counts["downloaded"]
    drive(model)
    queries, classes, codes = 10, 10, 10
    assert golden.counts["downloaded"] - before == len(FRAMES) * queries * (classes + codes)


def test_a_camera_that_sees_too_many_cells_is_refused(miniatures, golden, tmp_path):
    """The miniature, with the published grid and a lens that takes in nearly half of it."""
    import torch

    config = json.loads((miniatures / "bevformer/config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"bev_size": 150}))
    rows = {"bev_embedding": 150 * 150, "row_embed": 150, "col_embed": 150}
    stored = (miniatures / "bevformer/model.safetensors").read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    tensors = {}
    for name, entry in json.loads(stored[8:start]).items():
        if name != "__metadata__":
            values = np.frombuffer(stored[start:][slice(*entry["data_offsets"])], np.float32)
            shape = [rows.get(name.split(".")[-2], entry["shape"][0]), *entry["shape"][1:]]
            tensors[name] = torch.tensor(np.resize(values, shape))
    torch.save({"state_dict": tensors}, tmp_path / "model.pth")
    model = BEVFormer.from_pretrained(
        tmp_path / "model.pth", device="tenstorrent", warmup_variants="none"
    )
    sample = load_sample(FRAMES[0])
    wide = {"intrinsics": [[50, 0, 800], [0, 50, 450], [0, 0, 1]], "width": 1600, "height": 900}
    sample["calibration"] |= {"cameras": {"CAM_BACK": wide}}
    with pytest.raises(InputError, match=r"CAM_BACK sees \d+ cells .* capacity is 6144"):
        model(**sample)


class TestBevformerAtFullSize(FullSizeChecks):
    model_type = "bevformer"
