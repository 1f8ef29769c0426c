"""The network as the paper has it, with none of the engine's shortcuts."""

import torch
from torch.nn import functional
from torchvision.ops import deform_conv2d
from torchvision.transforms.functional import rotate

from .weights import HEAD, TRANSFORMER

LOWEST = torch.tensor([-51.2, -51.2, -5.0])
EXTENT = torch.tensor([102.4, 102.4, 8.0])


def sample(values, places, logits):
    """`values` [H, W, C], `places` [Q, heads, P, 2] from 0 to 1, and `logits` [Q, heads, P]."""
    planes = values.unflatten(2, (logits.shape[1], -1)).permute(2, 3, 0, 1)
    found = functional.grid_sample(planes, 2 * places.transpose(0, 1) - 1, align_corners=False)
    return (found * logits.softmax(-1).transpose(0, 1)[:, None]).sum(-1).flatten(0, 1).T


class Backbone(torch.nn.Module):
    """Images [N, 3, H, W] to features [N, C, H / 32, W / 32]."""

    def __init__(self, weights, config):
        super().__init__()
        self.weights, self.depths = weights, config.depths

    def convolve(self, x, name, stride=1):
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        if f"{name}.conv_offset.weight" not in self.weights:
            return functional.conv2d(x, weight, bias, stride, weight.shape[-1] // 2)
        steering = self.convolve(x, f"{name}.conv_offset")
        return deform_conv2d(
            x, steering[:, :18], weight, padding=1, mask=steering[:, 18:].sigmoid()
        )

    def unit(self, x, conv, norm, stride=1):
        parts = ("running_mean", "running_var", "weight", "bias")
        statistics = [self.weights[f"{norm}.{part}"] for part in parts]
        return functional.batch_norm(self.convolve(x, conv, stride), *statistics)

    def forward(self, x):
        x = self.unit(x, "img_backbone.conv1", "img_backbone.bn1", 2).relu_()
        x = functional.max_pool2d(x, 3, 2, 1)
        for stage, depth in enumerate(self.depths):
            for block in range(depth):
                name = f"img_backbone.layer{stage + 1}.{block}"
                stride = 2 if stage > 0 and block == 0 else 1
                y = self.unit(x, f"{name}.conv1", f"{name}.bn1", stride).relu_()
                y = self.unit(y, f"{name}.conv2", f"{name}.bn2").relu_()
                if block == 0:
                    x = self.unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = self.unit(y, f"{name}.conv3", f"{name}.bn3").add_(x).relu_()
        x = self.convolve(x, "img_neck.lateral_convs.0.conv")
        return self.convolve(x, "img_neck.fpn_convs.0.conv")


class Transformer:
    def __init__(self, weights, config):
        self.weights, self.config = weights, config

    def linear(self, x, name):
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, x, name):
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x, x.shape[-1:], scale, bias)

    def steer(self, query, name, *between):
        """Offsets in pixels [Q, heads, *between, P, 2], and their logits."""
        shape = (len(query), self.config.num_heads, *between, -1)
        offsets = self.linear(query, f"{name}.sampling_offsets").view(*shape, 2)
        return offsets, self.linear(query, f"{name}.attention_weights").view(shape)

    def finish_layer(self, x, seen, name):
        x = self.norm(x + self.linear(seen, f"{name}.attentions.1.output_proj"), f"{name}.norms.1")
        hidden = self.linear(x, f"{name}.ffns.0.layers.0.0").relu()
        return self.norm(x + self.linear(hidden, f"{name}.ffns.0.layers.1"), f"{name}.norms.2")

    def as_grid(self, cells):
        return cells.unflatten(0, (self.config.bev_size, -1))

    def look_back(self, placed, moments, name):
        offsets, logits = self.steer(torch.cat([moments[0][0], placed], 1), name, 2)
        found = [
            sample(
                self.as_grid(self.linear(cells, f"{name}.value_proj")),
                anchors[:, None, None] + offsets[:, :, index] / self.config.bev_size,
                logits[:, :, index],
            )
            for index, (cells, anchors) in enumerate(moments)
        ]
        return self.linear((found[0] + found[1]) / 2, f"{name}.output_proj")

    def look_around(self, query, maps, pillars, visible, name):
        offsets, logits = self.steer(query, name)
        offsets = offsets / torch.tensor([maps.shape[2], maps.shape[1]])
        values, total = self.linear(maps, f"{name}.value_proj"), torch.zeros_like(query)
        for camera, seen in enumerate(visible):
            places = pillars[camera, seen].repeat(1, 2, 1)[:, None] + offsets[seen]
            total[seen] += sample(values[camera], places, logits[seen])
        return total / visible.sum(0).clamp(min=1)[:, None]

    def encode(self, features, pillars, visible, can_bus, shift, history):
        config, weights, side = self.config, self.weights, self.config.bev_size
        maps = features.permute(0, 2, 3, 1) + weights[f"{TRANSFORMER}.cams_embeds"][:, None, None]
        maps = maps + weights[f"{TRANSFORMER}.level_embeds"][0]
        cells = torch.arange(side * side)
        rows, columns = cells // side, cells % side
        centres = (torch.stack([columns, rows], 1) + 0.5) / side
        tables = f"{HEAD}.positional_encoding.%s_embed.weight"
        positions = torch.cat([weights[tables % "col"][columns], weights[tables % "row"][rows]], 1)
        bus = f"{TRANSFORMER}.can_bus_mlp"
        told = self.linear(self.linear(can_bus, f"{bus}.0").relu(), f"{bus}.2").relu()
        query = first = weights[f"{HEAD}.bev_embedding.weight"] + self.norm(told, f"{bus}.norm")
        if history is not None:
            planes, centre = self.as_grid(history).permute(2, 0, 1), [config.rotation_center] * 2
            history = rotate(planes, float(can_bus[-1]), center=centre).flatten(1).T
        for index in range(config.encoder_layers):
            name = f"{TRANSFORMER}.encoder.layers.{index}"
            moments = [(query, centres)] * 2
            if history is not None:
                moments = [(history, centres + shift), (first, centres)]
            remembered = self.look_back(query + positions, moments, f"{name}.attentions.0")
            query = self.norm(query + remembered, f"{name}.norms.0")
            spatial = f"{name}.attentions.1.deformable_attention"
            seen = self.look_around(query, maps, pillars, visible, spatial)
            query = self.finish_layer(query, seen, name)
        return query

    def mix(self, x, placed, name):
        matrices, biases = (
            self.weights[f"{name}.in_proj_{part}"].chunk(3) for part in ("weight", "bias")
        )
        heads = [
            functional.linear(*part).unflatten(1, (self.config.num_heads, -1)).transpose(0, 1)[None]
            for part in zip((placed, placed, x), matrices, biases, strict=True)
        ]
        mixed = functional.scaled_dot_product_attention(*heads)[0]
        return self.linear(mixed.transpose(0, 1).flatten(1), f"{name}.out_proj")

    def decode(self, bev):
        """Logits, and boxes as x, y, log w, log l, z, log h, sin, cos, vx, vy."""
        positions, x = self.weights[f"{HEAD}.query_embedding.weight"].chunk(2, 1)
        reference = self.linear(positions, f"{TRANSFORMER}.reference_points").sigmoid()
        for index in range(self.config.decoder_layers):
            name = f"{TRANSFORMER}.decoder.layers.{index}"
            mixed = self.mix(x, x + positions, f"{name}.attentions.0.attn")
            x = self.norm(x + mixed, f"{name}.norms.0")
            offsets, logits = self.steer(x + positions, f"{name}.attentions.1")
            values = self.as_grid(self.linear(bev, f"{name}.attentions.1.value_proj"))
            places = reference[:, None, None, :2] + offsets / self.config.bev_size
            x = self.finish_layer(x, sample(values, places, logits), name)
            branch = f"{HEAD}.reg_branches.{index}"
            hidden = self.linear(self.linear(x, f"{branch}.0").relu(), f"{branch}.2").relu()
            boxes = self.linear(hidden, f"{branch}.4")
            reference = (boxes[:, [0, 1, 4]] + reference.logit(1e-5)).sigmoid()
        boxes[:, [0, 1, 4]] = LOWEST + reference * EXTENT
        branch = f"{HEAD}.cls_branches.{index}"
        for place in (0, 3):
            x = self.norm(self.linear(x, f"{branch}.{place}"), f"{branch}.{place + 1}").relu()
        return self.linear(x, f"{branch}.6"), boxes
