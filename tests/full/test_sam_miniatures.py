"""Small models with random weights, saved by transformers, must give transformers' numbers."""

import numpy as np
import pytest
import torch
import transformers
from exporters.generate import randomise
from PIL import Image
from safetensors.torch import load_file, save_file
from sam_oracle import EXAMPLES, Oracle, iou, segment

TOLERANCE = 1e-4


def sam(size, width, vision, decoder, patch=16):
    shared = {"image_size": size, "patch_size": patch}
    config = transformers.SamConfig(
        vision_config={**shared, "output_channels": width, "num_pos_feats": width // 2, **vision},
        prompt_encoder_config={**shared, "hidden_size": width, "mask_input_channels": 12},
        mask_decoder_config={"hidden_size": width, "mlp_dim": 40, **decoder},
    )
    images = transformers.SamImageProcessor(
        size={"longest_edge": size}, pad_size={"height": size, "width": size}
    )
    return transformers.SamModel(config), transformers.SamProcessor(images)


def sam2(size, width, backbone, decoder, vision=None, colours=None):
    widths = backbone["embed_dim_per_stage"]
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": transformers.Sam2HieraDetConfig(
                hidden_size=widths[0], image_size=[size, size], **backbone
            ),
            "backbone_channel_list": widths[::-1],
            "backbone_feature_sizes": [[size // stride] * 2 for stride in (4, 8, 16)],
            "fpn_hidden_size": width,
            **(vision or {}),
        },
        prompt_encoder_config={"image_size": size, "hidden_size": width},
        mask_decoder_config={"hidden_size": width, "mlp_dim": 40, **decoder},
    )
    images = transformers.Sam2ImageProcessor(size={"height": size, "width": size}, **colours or {})
    return transformers.Sam2Model(config), transformers.Sam2Processor(images)


VIT = {"num_hidden_layers": 3, "global_attn_indexes": [1]}
HIERA = {"blocks_per_stage": [1, 2, 3, 2], "global_attention_blocks": [4]}

MINIATURES = {
    "sam, as wide as SlimSAM": lambda: sam(
        96, 32, {**VIT, "hidden_size": 168, "mlp_dim": 696, "window_size": 4}, {}
    ),
    "sam, odd": lambda: sam(
        56,
        24,
        {**VIT, "hidden_size": 15, "num_attention_heads": 3, "window_size": 3, "mlp_ratio": 2.5},
        {"num_attention_heads": 2, "attention_downsample_rate": 3, "iou_head_depth": 4},
        patch=8,
    ),
    "sam, without positions": lambda: sam(
        64,
        16,
        {**VIT, "hidden_size": 24, "use_abs_pos": False, "use_rel_pos": False, "qkv_bias": False},
        {"hidden_act": "gelu", "num_hidden_layers": 1, "layer_norm_eps": 0.01},
    ),
    "sam2": lambda: sam2(128, 32, {**HIERA, "embed_dim_per_stage": [8, 16, 32, 64]}, {}),
    "sam2, odd": lambda: sam2(
        96,
        24,
        {
            **HIERA,
            "embed_dim_per_stage": [7, 14, 21, 35],
            "num_attention_heads_per_stage": [1, 2, 3, 5],
            "window_size_per_stage": [6, 8, 4, 2],
            "window_positional_embedding_background_size": [5, 5],
        },
        {
            "num_attention_heads": 3,
            "num_hidden_layers": 3,
            "dynamic_multimask_via_stability": False,
        },
        vision={"fpn_top_down_levels": [0, 1, 2]},
        colours={"image_mean": [0.5, 0.4, 0.3], "image_std": [0.3, 0.4, 0.5]},
    ),
}


def save_miniature(name, folder):
    oracle = Oracle(*MINIATURES[name]())
    randomise(oracle.model)
    oracle.model.save_pretrained(folder)
    oracle.processor.save_pretrained(folder)
    return oracle


def assert_alike(ours, theirs, kind):
    assert theirs.logits.std() > 100 * TOLERANCE
    np.testing.assert_allclose(
        ours.logits, theirs.logits, rtol=TOLERANCE, atol=TOLERANCE, err_msg=kind
    )
    assert ours.score == pytest.approx(theirs.score, abs=TOLERANCE), kind
    assert iou(ours.mask, theirs.mask) >= 0.99, kind


def compare_every_kind(tapetum, oracle, folder, size):
    image = Image.open(EXAMPLES / "cat.jpg").resize(size)
    view = oracle.view(image, resize_with_pillow=True)
    cases = view.cases(inside=(0.4, 0.6), outside=(0.9, 0.1), box=(0.1, 0.2, 0.7, 0.9))
    ours = segment(tapetum, folder, image, [prompt for prompt, _ in cases.values()], folder)
    for (kind, (_, theirs)), (answer,) in zip(cases.items(), ours, strict=True):
        assert_alike(answer, theirs, kind)


@pytest.mark.parametrize("size", [(211, 140), (37, 59)], ids=str)
@pytest.mark.parametrize("name", MINIATURES)
def test_every_kind_of_prompt(tapetum, tmp_path, name, size):
    compare_every_kind(tapetum, save_miniature(name, tmp_path), tmp_path, size)


@pytest.mark.parametrize("name", ["sam, odd", "sam2"])
def test_candidates(tapetum, tmp_path, name):
    image = Image.open(EXAMPLES / "coffee.jpg")
    view = save_miniature(name, tmp_path).view(image, resize_with_pillow=True)
    prompts = [{"points": [[100, 80]], "labels": [1]}, {"box": [20, 30, 200, 150]}]
    results = segment(tapetum, tmp_path, image, prompts, tmp_path, "--candidates")
    for prompt, ours in zip(prompts, results, strict=True):
        for answer, theirs in zip(ours, view.answers(prompt, multimask=True), strict=True):
            assert_alike(answer, theirs, str(prompt))


def test_relative_positions_trained_for_another_size(tapetum, tmp_path):
    oracle = save_miniature("sam, odd", tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    for index, rows in enumerate([9, 5, 27]):
        attention = oracle.model.vision_encoder.layers[index].attn
        attention.rel_pos_h.data = torch.randn(rows, attention.rel_pos_h.shape[1])
        tensors[f"vision_encoder.layers.{index}.attn.rel_pos_h"] = attention.rel_pos_h.data
    save_file(tensors, tmp_path / "model.safetensors")
    compare_every_kind(tapetum, oracle, tmp_path, (90, 60))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_narrow_sharded_checkpoint(tapetum, tmp_path, dtype):
    oracle = save_miniature("sam2", tmp_path)
    (tmp_path / "model.safetensors").unlink()
    oracle.model.to(dtype).save_pretrained(tmp_path, max_shard_size="100KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    oracle.model.to(torch.float32)
    compare_every_kind(tapetum, oracle, tmp_path, (90, 60))
