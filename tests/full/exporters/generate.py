"""Saves a checkpoint with generated weights. Usage: generate.py SHAPE FOLDER"""

import sys

import torch
import transformers


def sam(size, vision, width=256, decoder=None):
    config = transformers.SamConfig(
        vision_config={
            "image_size": size,
            "output_channels": width,
            "num_pos_feats": width // 2,
            **vision,
        },
        prompt_encoder_config={"image_size": size, "hidden_size": width},
        mask_decoder_config={"hidden_size": width, **(decoder or {})},
    )
    images = transformers.SamImageProcessor(
        size={"longest_edge": size}, pad_size={"height": size, "width": size}
    )
    return transformers.SamModel(config), images


def small_sam():
    vision = {
        "hidden_size": 24,
        "num_attention_heads": 3,
        "mlp_dim": 40,
        "num_hidden_layers": 2,
        "global_attn_indexes": [1],
        "window_size": 3,
    }
    return sam(128, vision, 32, {"mlp_dim": 40, "num_attention_heads": 2})


def small_sam2():
    backbone = transformers.Sam2HieraDetConfig(
        hidden_size=8,
        image_size=[128, 128],
        embed_dim_per_stage=[8, 16, 32, 64],
        blocks_per_stage=[1, 1, 3, 1],
        global_attention_blocks=[4],
        window_size_per_stage=[8, 4, 6, 3],
    )
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": backbone,
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": [[32, 32], [16, 16], [8, 8]],
            "fpn_hidden_size": 32,
        },
        prompt_encoder_config={"image_size": 128, "hidden_size": 32},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 40, "num_attention_heads": 2},
    )
    images = transformers.Sam2ImageProcessor(size={"height": 128, "width": 128})
    return transformers.Sam2Model(config), images


SHAPES = {
    "slimsam": lambda: sam(1024, {"hidden_size": 168, "mlp_dim": 696, "num_attention_heads": 12}),
    "small-sam": small_sam,
    "small-sam2": small_sam2,
}


@torch.no_grad()
def randomise(model):
    """transformers starts many weights at or near zero, which would hide mistakes."""
    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if tensor.ndim > 1:
            tensor.normal_(std=tensor[0].numel() ** -0.5)
        else:
            tensor.normal_(mean=0 if name.endswith("bias") else 1, std=0.1)


if __name__ == "__main__":
    shape, folder = sys.argv[1:]
    model, images = SHAPES[shape]()
    randomise(model)
    model.save_pretrained(folder)
    images.save_pretrained(folder)
