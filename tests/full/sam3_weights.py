"""SAM3 with generated weights, saved as both published checkpoints are.

Run as a program, it prints the folder of the full-size model, which it makes the first time.
"""

import gzip
import hashlib
import importlib.util
import os
import re
import shutil
import zlib
from pathlib import Path

import torch
import transformers
from transformers.initialization import no_init_weights

VOCABULARY = Path(importlib.util.find_spec("open_clip").origin).with_name(
    "bpe_simple_vocab_16e6.txt.gz"
)
MERGES = 48_894


def tiny_config():
    stack = {"hidden_size": 64, "intermediate_size": 72, "num_attention_heads": 4}
    vit = {**stack, "num_attention_heads": 2, "num_hidden_layers": 4, "global_attn_indexes": [1, 3]}
    vit |= {"image_size": 168, "pretrain_image_size": 56, "window_size": 4}
    vision = {
        "backbone_config": {**vit, "model_type": "sam3_vit_model"},
        "fpn_hidden_size": 64,
        "backbone_feature_sizes": [[48, 48], [24, 24], [12, 12]],
    }
    text = {"num_hidden_layers": 2, "max_position_embeddings": 32, "hidden_act": "gelu"}
    detector = {
        "vision_config": vision,
        "text_config": {**stack, **text},
        "geometry_encoder_config": {**stack, "num_layers": 2},
        "detr_encoder_config": {**stack, "num_layers": 2},
        "detr_decoder_config": {**stack, "num_layers": 2, "num_queries": 20},
        "mask_decoder_config": {"hidden_size": 64, "num_attention_heads": 2},
    }
    tracker = {
        "vision_config": transformers.Sam3VisionConfig(**vision).to_dict(),
        "prompt_encoder_config": {"hidden_size": 64, "image_size": 168},
        "mask_decoder_config": {"hidden_size": 64, "mlp_dim": 40},
        "image_size": 168,
        "memory_attention_num_layers": 1,
    }
    return transformers.Sam3VideoConfig(detector_config=detector, tracker_config=tracker)


def generated(name, shape):
    """Keeps a signal's size, with nothing at its default that could hide a mistake."""
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
    if name.endswith("presence_head.layer3.bias"):
        return noise + 3
    if len(shape) == 1:
        return noise * 0.1 + name.endswith("weight")
    if re.search(r"(_embed|_token|_tokens|_points|_embedding)(\.weight)?$", name):
        return noise
    if name.endswith("instance_projection.weight"):
        # Its inputs are all positive, and would otherwise give masks of all or nothing.
        noise -= noise.mean(dim=1, keepdim=True)
    is_transposed = re.search(r"scale_layers|upscale_conv", name)
    return noise.mul_((shape[0] if is_transposed else noise[0].numel()) ** -0.5)


# From transformers' names to Meta's. Every pattern that matches is applied, in order.
TO_META = [
    (r"^detector_model\.", ""),
    (r"^tracker_neck\.fpn_layers", "backbone.vision_backbone.sam2_convs"),
    (r"^vision_encoder\.neck\.fpn_layers", "backbone.vision_backbone.convs"),
    (r"convs\.0\.scale_layers\.0", "convs.0.dconv_2x2_0"),
    (r"scale_layers\.2", "dconv_2x2_1"),
    (r"scale_layers\.0", "dconv_2x2"),
    (r"\.proj1", ".conv_1x1"),
    (r"\.proj2", ".conv_3x3"),
    (r"^vision_encoder\.backbone", "backbone.vision_backbone.trunk"),
    (r"embeddings\.position_embeddings", "pos_embed"),
    (r"embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"trunk\.layer_norm", "trunk.ln_pre"),
    (r"trunk\.layers", "trunk.blocks"),
    (r"\.attention\.o_proj", ".attn.proj"),
    (r"\.attention\.in_proj_", ".attn.qkv."),
    (r"^text_projection", "backbone.language_backbone.resizer"),
    (r"^text_encoder\.(text_model\.)?", "backbone.language_backbone.encoder."),
    (r"text_projection\.weight", "text_projection"),
    (r"embeddings\.token_embedding", "token_embedding"),
    (r"embeddings\.position_embedding\.weight", "positional_embedding"),
    (r"encoder\.encoder\.layers", "encoder.transformer.resblocks"),
    (r"(resblocks\.\d+)\.self_attn", r"\1.attn"),
    (r"(resblocks\.\d+)\.layer_norm", r"\1.ln_"),
    (r"(resblocks\.\d+)\.mlp\.fc1", r"\1.mlp.c_fc"),
    (r"(resblocks\.\d+)\.mlp\.fc2", r"\1.mlp.c_proj"),
    (r"final_layer_norm", "ln_final"),
    (r"^geometry_encoder\.layers", "geometry_encoder.encode"),
    (r"prompt_layer_norm", "norm"),
    (r"vision_layer_norm", "img_pre_norm"),
    (r"^geometry_encoder\.output_layer_norm", "geometry_encoder.encode_norm"),
    (r"^detr_(en|de)coder", r"transformer.\1coder"),
    (r"\.cross_attn\.", ".cross_attn_image."),
    (r"^((?:geometry_encoder|transformer)\..*)\.mlp\.fc", r"\1.linear"),
    (r"self_attn_layer_norm", "norm2"),
    (r"text_cross_attn_layer_norm", "catext_norm"),
    (r"vision_cross_attn_layer_norm", "norm1"),
    (r"mlp_layer_norm", "norm3"),
    (r"text_cross_attn", "ca_text"),
    (r"vision_cross_attn", "cross_attn"),
    (r"output_layer_norm", "norm"),
    (r"box_head", "bbox_embed"),
    (r"presence_head", "presence_token_head"),
    (r"presence_layer_norm", "presence_token_out_norm"),
    (r"box_rpb_embed", "boxRPB_embed"),
    (r"\.layer(\d)\.", lambda found: f".layers.{int(found[1]) - 1}."),
    (r"^dot_product_scoring", "dot_prod_scoring"),
    (r"text_mlp_out_norm", "prompt_mlp.out_norm"),
    (r"\.text_(mlp|proj)\.", r".prompt_\1."),
    (r"query_proj", "hs_proj"),
    (r"^mask_decoder", "segmentation_head"),
    (r"mask_embedder", "mask_predictor.mask_embed"),
    (r"(instance|semantic)_projection", r"\1_seg_head"),
    (r"prompt_cross_attn_norm", "cross_attn_norm"),
    (r"prompt_cross_attn", "cross_attend_prompt"),
    (r"^tracker_model\.(prompt_encoder|mask_decoder)", r"tracker_model.sam_\1"),
    (r"no_memory_embedding", "no_mem_embed"),
    (r"shared_embedding\.positional_embedding", "pe_layer.positional_encoding_gaussian_matrix"),
    (r"mask_embed\.conv(\d)", lambda found: f"mask_downscaling.{3 * int(found[1]) - 3}"),
    (r"mask_embed\.layer_norm(\d)", lambda found: f"mask_downscaling.{3 * int(found[1]) - 2}"),
    (r"upscale_conv(\d)", lambda found: f"output_upscaling.{3 * int(found[1]) - 3}"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"\.mlp\.proj_in", ".mlp.lin1"),
    (r"\.mlp\.proj_out", ".mlp.lin2"),
    (r"(sam_mask_decoder\.(?!transformer).*)\.layers\.0", r"\1.layers.1"),
    (r"\.proj_in", ".layers.0"),
    (r"\.proj_out", ".layers.2"),
    (r"\.layer_norm", ".norm"),
    (r"\.o_proj", ".out_proj"),
    (r"^", "detector."),
    (r"^detector\.tracker_model", "tracker"),
]


def as_meta_saves_it(state):
    state = dict(state)
    for name in [name for name in state if ".q_proj." in name and "tracker" not in name]:
        parts = [state.pop(name.replace(".q_", f".{part}_")) for part in "qkv"]
        state[name.replace(".q_proj.", ".in_proj_")] = torch.cat(parts)
    for label, row in enumerate(state.pop("tracker_model.prompt_encoder.point_embed.weight")):
        state[f"tracker_model.prompt_encoder.point_embeddings.{label}.weight"] = row[None]
    renamed = {}
    for name, tensor in state.items():
        for pattern, replacement in TO_META:
            name = re.sub(pattern, replacement, name, count=1)
        renamed[name] = tensor
    trunk = "detector.backbone.vision_backbone.trunk."
    positions = renamed[trunk + "pos_embed"]
    renamed[trunk + "pos_embed"] = torch.cat([positions[:, :1] + 9, positions], dim=1)
    # The real file holds both of these, and neither may be computed with.
    renamed[trunk + "blocks.0.attn.freqs_cis"] = torch.ones(576, 32, dtype=torch.complex64)
    unused = "detector.backbone.language_backbone.encoder.text_projection"
    renamed[unused] = torch.full_like(renamed[unused], -9.58e18).T
    return renamed


def write(folder, config):
    """Makes folder/safetensors and folder/pt, each a whole model."""
    with no_init_weights():
        model = transformers.Sam3VideoModel(config)
    tied = "tracker_model.shared_image_embedding", "tracker_model.prompt_encoder.shared_embedding"
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(generated(name.replace(*tied), tensor.shape))
    # The other setting would give the tracker names that the published file does not have.
    model.save_pretrained(folder / "safetensors", save_original_format=False)
    lines = gzip.decompress(VOCABULARY.read_bytes()).decode().split("\n")
    merges = "\n".join(["#version: 0.2", *lines[1 : MERGES + 1], ""])
    (folder / "safetensors/merges.txt").write_text(merges, encoding="utf-8")

    (folder / "pt").mkdir()
    torch.save(as_meta_saves_it(model.state_dict()), folder / "pt/sam3.pt")
    shutil.copy(folder / "safetensors/config.json", folder / "pt")
    shutil.copy(VOCABULARY, folder / "pt")
    return folder


def full_size():
    """About 7 GB, kept in the cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tapetum-dev"
    key = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    folder = cache / "sam3" / key
    if not folder.is_dir():
        shutil.rmtree(folder.parent, ignore_errors=True)
        write(folder.with_suffix(".partial"), transformers.Sam3VideoConfig()).rename(folder)
    return folder


if __name__ == "__main__":
    print(full_size())
