"""Generated weights under the checkpoint's names. None is zero, which would hide a wrong layout."""

import json
from dataclasses import asdict, dataclass

import torch
from safetensors.torch import save_file

PUBLISHED_NAME = "bevformer_small_epoch_24"
HEAD = "pts_bbox_head"
TRANSFORMER = f"{HEAD}.transformer"


@dataclass(frozen=True)
class Config:
    """The keys of a config.json, with BEVFormer-small's values."""

    camera_size: tuple[int, int] = (1600, 900)
    scaled_size: tuple[int, int] = (1280, 720)
    stem_width: int = 64
    depths: tuple[int, ...] = (3, 4, 23, 3)
    hidden_size: int = 256
    num_heads: int = 8
    bev_size: int = 150
    rotation_center: int = 100
    num_queries: int = 900
    encoder_layers: int = 3
    decoder_layers: int = 6


MINIATURE = Config((240, 135), (192, 108), 8, (2, 1, 2, 2), 32, 4, 18, 12, 20, 2, 2)


def backbone_shapes(config):
    def norm(name, width):
        parts = ("weight", "bias", "running_mean", "running_var")
        return {f"{name}.{part}": (width,) for part in parts} | {f"{name}.num_batches_tracked": ()}

    before = config.stem_width
    shapes = {"conv1.weight": (before, 3, 7, 7)} | norm("bn1", before)
    for stage, depth in enumerate(config.depths):
        width = config.stem_width << stage
        for block in range(depth):
            own = {
                "conv1.weight": (width, before, 1, 1),
                "conv2.weight": (width, width, 3, 3),
                "conv3.weight": (4 * width, width, 1, 1),
            }
            own |= norm("bn1", width) | norm("bn2", width) | norm("bn3", 4 * width)
            if block == 0:
                own["downsample.0.weight"] = (4 * width, before, 1, 1)
                own |= norm("downsample.1", 4 * width)
            if stage >= 2:
                own["conv2.conv_offset.weight"] = (27, width, 3, 3)
                own["conv2.conv_offset.bias"] = (27,)
            shapes |= {f"layer{stage + 1}.{block}.{name}": own[name] for name in own}
            before = 4 * width
    return {f"img_backbone.{name}": shape for name, shape in shapes.items()}


def all_shapes(config):
    width, heads, side = config.hidden_size, config.num_heads, config.bev_size
    shapes = backbone_shapes(config) | {
        f"{HEAD}.code_weights": (10,),
        f"{HEAD}.bev_embedding.weight": (side * side, width),
        f"{HEAD}.query_embedding.weight": (config.num_queries, 2 * width),
        f"{HEAD}.positional_encoding.row_embed.weight": (side, width // 2),
        f"{HEAD}.positional_encoding.col_embed.weight": (side, width // 2),
        f"{TRANSFORMER}.level_embeds": (4, width),
        f"{TRANSFORMER}.cams_embeds": (6, width),
    }

    def layer(name, *shape):
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = shape, shape[:1]

    def sampler(name, points, inputs):
        layer(f"{name}.sampling_offsets", heads * points * 2, inputs)
        layer(f"{name}.attention_weights", heads * points, inputs)
        layer(f"{name}.value_proj", width, width)

    def ending(name):
        layer(f"{name}.attentions.1.output_proj", width, width)
        layer(f"{name}.ffns.0.layers.0.0", 2 * width, width)
        layer(f"{name}.ffns.0.layers.1", width, 2 * width)
        for index in range(3):
            layer(f"{name}.norms.{index}", width)

    layer("img_neck.lateral_convs.0.conv", width, 32 * config.stem_width, 1, 1)
    layer("img_neck.fpn_convs.0.conv", width, width, 3, 3)
    layer(f"{TRANSFORMER}.reference_points", 3, width)
    layer(f"{TRANSFORMER}.can_bus_mlp.0", width // 2, 18)
    layer(f"{TRANSFORMER}.can_bus_mlp.2", width, width // 2)
    layer(f"{TRANSFORMER}.can_bus_mlp.norm", width)
    for index in range(config.encoder_layers):
        name = f"{TRANSFORMER}.encoder.layers.{index}"
        sampler(f"{name}.attentions.0", 8, 2 * width)
        layer(f"{name}.attentions.0.output_proj", width, width)
        sampler(f"{name}.attentions.1.deformable_attention", 8, width)
        ending(name)
    for index in range(config.decoder_layers):
        name = f"{TRANSFORMER}.decoder.layers.{index}"
        shapes[f"{name}.attentions.0.attn.in_proj_weight"] = (3 * width, width)
        shapes[f"{name}.attentions.0.attn.in_proj_bias"] = (3 * width,)
        layer(f"{name}.attentions.0.attn.out_proj", width, width)
        sampler(f"{name}.attentions.1", 4, width)
        ending(name)
        for branch, linears in (("cls", (0, 3, 6)), ("reg", (0, 2, 4))):
            for place, outputs in zip(linears, (width, width, 10), strict=True):
                layer(f"{HEAD}.{branch}_branches.{index}.{place}", outputs, width)
        for place in (1, 4):
            layer(f"{HEAD}.cls_branches.{index}.{place}", width)
    return shapes


def generate(config):
    """Scaled so that signals stay near one, and offsets within a few pixels."""
    generator = torch.Generator().manual_seed(0)

    def draw(name, shape):
        if not shape:
            return torch.tensor(0)
        if len(shape) == 1 and name.endswith((".weight", "running_var")):
            return (torch.rand(shape, generator=generator) + 0.5) * (0.2 if "bn3.w" in name else 1)
        noise = torch.randn(shape, generator=generator)
        if len(shape) == 1:
            return noise * (2 if "sampling_offsets" in name else 0.1)
        if "embed" in name:
            return noise
        gain = (1.4 if len(shape) == 4 else 1) / noise[0].numel() ** 0.5
        if "conv_offset" in name or ("reg_branches" in name and name.endswith(".4.weight")):
            gain /= 5
        return noise * gain / (64 if name == "img_backbone.conv1.weight" else 1)

    return {name: draw(name, shape) for name, shape in all_shapes(config).items()}


def write(folder, config):
    """Lays the model out as the hub does: BEVFormer-small itself has no config.json."""
    weights = generate(config)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / f"{PUBLISHED_NAME}.safetensors")
    if config != Config():
        (folder / "config.json").write_text(
            json.dumps({"model_type": "bevformer"} | asdict(config))
        )
    return weights
