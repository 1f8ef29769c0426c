"""Opening, sharing and closing a card; traces; and what happens where there is none."""

import shutil
import threading
import warnings

import numpy as np
import pytest
from modes import on_goldens

from tapetum import (
    BEVFormer,
    InferenceError,
    InputError,
    ModelError,
    PTv3,
    Sam,
    Sam3,
    TapetumWarning,
)
from tapetum._tenstorrent import driver
from tapetum._tenstorrent.card import Card
from tapetum._tenstorrent.stage import Form, Stage

CLICK = {"points": [[20, 15]], "return_logits": True}


@pytest.fixture
def load(miniatures):
    return lambda **options: Sam.from_pretrained(miniatures / "miniature", **options)


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)


def test_the_mock_never_stands_in_for_a_card(load):
    with pytest.raises(InputError, match="names a mock card, which computes nothing"):
        load(device="tenstorrent")
    with pytest.warns(TapetumWarning, match="no Tenstorrent card"):
        assert load(device_id=0).info["device"] == "cpu"


def test_a_missing_card_is_an_error(load, monkeypatch, tmp_path):
    monkeypatch.delenv(driver.MOCK_VARIABLE)
    monkeypatch.setattr(driver, "DEVICE_FILES", tmp_path)
    with pytest.raises(InputError, match=r"there is no card in .* tt-kmd"):
        load(device="tenstorrent")


@pytest.mark.parametrize("layout", ["TILE_LAYOUT", "ROW_MAJOR_LAYOUT"])
def test_values_pass_through_real_tensors_as_the_goldens_suppose(layout, p150, golden):
    """The mock reads zeros back, so the host's half of each transfer is checked apart."""
    values = np.random.default_rng(0).normal(size=(2, 37, 45)).astype(np.float32)
    for dtype in ("bfloat16", "float32"):
        form = Form(values.shape, dtype, layout)
        real = Card(p150, None, None, False)._download(form.fill(p150, values))
        assert np.array_equal(real, form.fill(golden, values).to_numpy())
    indices = np.arange(1 << 24, (1 << 24) + 70, dtype=np.uint32).reshape(2, 35)
    assert np.array_equal(Form((2, 35), "uint32", layout).fill(p150, indices).to_numpy(), indices)


def test_the_mock_notices_what_a_trace_would_refuse(p150):
    device = p150.open_device(device_id=0)
    with pytest.raises(AssertionError, match="needs the host"), p150.as_in_a_trace():
        p150.zeros([4, 4], device=device)
    ones = p150.ones([32, 32], layout=p150.TILE_LAYOUT, device=device)
    with pytest.raises(RuntimeError, match="cache miss"), p150.as_in_a_trace():
        p150.relu(ones)
    del ones
    p150.close_device(device)


def test_a_card_option_chooses_the_card(load, p150):
    with load(num_command_queues=2, dispatch="worker") as sam:
        assert sam.info["device"] == "tenstorrent"
        assert sam.info["card"] == {"dispatch": "worker", "grid": [11, 10]}


def test_eth_dispatch_falls_back(load, p150):
    with pytest.warns(TapetumWarning, match="eth dispatch failed"), load(dispatch="eth") as sam:
        assert sam.info["card"]["dispatch"] == "worker"
    with warnings.catch_warnings(action="error", category=TapetumWarning):
        load(dispatch="auto").close()


def test_a_wrong_card_is_named(load, p150, monkeypatch):
    with pytest.raises(ModelError, match="no Tenstorrent card 3; this machine has 1"):
        load(device_id=3)
    monkeypatch.setenv("TT_DEVICE_ID", "first")
    with pytest.raises(InputError, match="TT_DEVICE_ID must be a card's number; got 'first'"):
        load(device="tenstorrent")


def test_an_opened_device_stays_open(load, p150):
    device = p150.open_device(device_id=0, l1_small_size=32768)
    with load(device=device) as sam:
        assert (sam.info["device"], sam.info["card"]["dispatch"]) == ("tenstorrent", None)
    assert p150.device is device
    assert device.num_program_cache_entries() > 0
    p150.close_device(device)


@pytest.mark.parametrize(
    ("kind", "name", "last"),
    [
        (Sam, "miniature", "model.safetensors"),
        (Sam3, "sam3", "model.safetensors"),
        (BEVFormer, "bevformer", "model.safetensors"),
        (PTv3, "ptv3", "ptv3_det3d_head.onnx"),
    ],
)
def test_weights_are_found_before_the_card_is_claimed(
    kind, name, last, miniatures, golden, tmp_path
):
    model = shutil.copytree(miniatures / name, tmp_path / name)
    (model / last).write_bytes((model / last).read_bytes()[:100])
    with pytest.raises(ModelError, match=last):
        kind.from_pretrained(model, device="tenstorrent")
    assert golden.counts["opened"] == 0


def test_models_share_a_card_until_the_last_is_closed(load, golden):
    first, second = load(device_id=0), load(device="tenstorrent")
    expected = second(picture(0), **CLICK).logits
    first.close()
    assert (golden.counts["opened"], golden.counts["closed"]) == (1, 0)
    assert np.array_equal(second(picture(0), **CLICK).logits, expected)
    second.close()
    assert golden.counts["closed"] == 1


def test_a_warm_model_only_replays(load, golden):
    sam = load(device="tenstorrent")
    before = golden.counts.copy()
    for seed in range(3):
        sam(picture(seed), **CLICK)
    assert set(golden.counts - before) == {"uploaded", "replays", "downloaded"}


def test_an_embedding_stays_on_the_card(load, golden):
    sam = load(device="tenstorrent")
    before = golden.counts.copy()
    view = sam.embed(picture(0))
    assert (golden.counts - before)["downloaded"] == 0
    before = golden.counts.copy()
    view(**CLICK)
    # The prompt's tokens in two types, and the two finer maps, which here are too narrow for tiles.
    assert (golden.counts - before)["uploaded"] == 2 * 8 * 16 + 8 * 8 * 4 + 16 * 16 * 2


def test_replays_spare_what_was_allocated_after_them(load):
    """New embeddings and new shapes of prompt keep arriving between the replays."""
    answers = []
    for trace in (False, True):
        with on_goldens(trace) as golden:
            sam = load(device="tenstorrent")
            views, logits = [], []
            for step in range(6):
                views.append(sam.embed(picture(step)))
                points = [[20, 15]] * (1 + step % 3)
                logits += [view(points=points, return_logits=True).logits for view in views]
            assert (golden.counts["replays"] > 10) == trace
            answers.append(np.stack(logits))
    assert np.array_equal(*answers)


def test_threads_take_turns(load, golden):
    sam = load(device="tenstorrent")
    expected = [sam(picture(seed), **CLICK).logits for seed in range(4)]
    actual = [None] * 4

    def work(seed):
        actual[seed] = sam(picture(seed), **CLICK).logits

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.array_equal(actual, expected)


def test_a_failed_capture_leaves_the_model_running(load, golden):
    def refuse(device, cq_id):
        raise RuntimeError("the trace region is full backtrace: ...")

    golden.begin_trace_capture = refuse
    with pytest.warns(TapetumWarning, match="one by one: the trace region is full$"):
        sam = load(device="tenstorrent")
    assert np.isfinite(sam(picture(0), **CLICK).logits).all()


def test_a_failed_call_names_its_node(load, golden):
    def refuse(*arguments, **keywords):
        raise RuntimeError("out of L1")

    golden.layer_norm = refuse
    with pytest.raises(
        InferenceError, match=r"ttnn.layer_norm failed for .*layer_norm1': out of L1"
    ):
        load(device="tenstorrent")


def test_a_plan_of_another_version_is_refused(golden):
    with pytest.raises(ModelError, match="version 1, not 2"):
        Stage(golden, golden, '{"version": 2}', [])
