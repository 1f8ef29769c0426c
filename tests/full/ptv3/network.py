"""The three networks. Each maps tensors by name to tensors by name."""

from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.onnx.operators import shape_as_tensor

from .frames import STAGES, Grid

Tensors = dict[str, Tensor]
# How a network is spelled: as Autoware exports it, in standard ONNX, or for PyTorch's own speed.
Form = Literal["autoware", "standard", "eager"]


@dataclass(frozen=True)
class Config:
    grid: Grid = field(default_factory=Grid)
    channels: tuple[int, ...] = (32, 64, 128, 256, 512)
    decoder_channels: tuple[int, ...] = (64, 64, 128, 256)
    decoder_depths: tuple[int, ...] = (0, 0, 1, 1)
    blocks: int = 2
    window: int = 512
    bev_channels: int = 128
    dilations: tuple[int, ...] = (1, 2, 5, 2)
    proposals: int = 500


TINY = Config(Grid(256), (16, 16, 32, 32, 48), (16, 16, 32, 32), (0, 0, 0, 1), 1, 64, 32, (2,), 40)


def convolve_by_taps(x: Tensor, weight: Tensor, table: Tensor) -> Tensor:
    taps = weight.flatten(1, 3).transpose(0, 1)
    y = functional.linear(x, taps[13])
    for tap in (*range(13), *range(14, 27)):
        rows = torch.nonzero(table[tap] >= 0)[:, 0]
        y.index_add_(0, rows, functional.linear(x[table[tap][rows]], taps[tap]))
    return y


def max_of_runs(x: Tensor, starts: Tensor) -> Tensor:
    return torch.segment_reduce(x, "max", offsets=starts)


def plugin(graph: Any, name: str, like: Any, sizes: list[int | None], *args: Any, **kw: Any) -> Any:
    return graph.op(f"autoware::{name}", *args, **kw).setType(like.type().with_sizes(sizes))


class Argsort(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, keys: Tensor) -> Tensor:
        return torch.argsort(keys)

    @staticmethod
    def symbolic(graph: Any, keys: Any) -> Any:
        return plugin(graph, "Argsort", keys, [None], keys)


class SegmentCsr(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, starts: Tensor, width: int) -> Tensor:
        return max_of_runs(x, starts)

    @staticmethod
    def symbolic(graph: Any, x: Any, starts: Any, width: int) -> Any:
        return plugin(graph, "SegmentCSR", x, [None, width], x, starts, reduce_s="max")


class IndicePairs(torch.autograd.Function):
    """Only for tracing, where the table's contents do not matter."""

    @staticmethod
    def forward(_: Any, voxels: Tensor, extent: list[int]) -> tuple[Tensor, ...]:
        column = voxels[:, 0].clone()
        return voxels.clone(), column.repeat(27, 1) - 1, column[:, None], column.clone(), column[0]

    @staticmethod
    def symbolic(graph: Any, voxels: Any, extent: list[int]) -> Any:
        return graph.op(
            "autoware::GetIndicePairsImplicitGemm",
            voxels,
            batch_size_i=1,
            spatial_shape_i=extent,
            algo_i=1,
            ksize_i=[3] * 3,
            stride_i=[1] * 3,
            dilation_i=[1] * 3,
            padding_i=[0] * 3,
            out_padding_i=[0] * 3,
            subm_i=1,
            transpose_i=0,
            is_train_i=0,
            outputs=5,
        )


class ImplicitGemm(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, weight: Tensor, table: Tensor, *schedule: Tensor) -> Tensor:
        return convolve_by_taps(x, weight, table)

    @staticmethod
    def symbolic(graph: Any, x: Any, weight: Any, *tables: Any) -> Any:
        sizes = [None, weight.type().sizes()[0]]
        settings = {"is_subm_i": 1, "is_train_i": 0, "act_alpha_f": 0.0, "act_beta_f": 0.0}
        settings |= {"output_scale_f": 1.0, "output_add_scale_f": 0.0}
        return plugin(graph, "ImplicitGemm", x, sizes, x, weight, *tables, **settings)


class ScatterMax(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, canvas: Tensor, cells: Tensor, x: Tensor) -> Tensor:
        return canvas.scatter_reduce(0, cells, x, "amax")

    @staticmethod
    def symbolic(graph: Any, canvas: Any, cells: Any, x: Any) -> Any:
        return graph.op("ScatterElements", canvas, cells, x, axis_i=0, reduction_s="max")


@dataclass
class Level:
    """What the blocks of one stage share."""

    form: Form
    order: Tensor
    inverse: Tensor
    tables: tuple[Tensor, ...]


def level_of(given: Tensors, stage: int, config: Config, form: Form) -> Level:
    prefix = f"serialized_pooling_{stage - 1}_" if stage else ""
    if stage:
        order, inverse = given[prefix + "serialized_order"], given[prefix + "serialized_inverse"]
    else:
        sort: Any = Argsort.apply if form == "autoware" else torch.argsort
        order = torch.stack([sort(code) for code in given["serialized_code"].unbind()])
        ranks = torch.arange(shape_as_tensor(order)[1])[None].expand_as(order)
        inverse = torch.zeros_like(order).scatter(1, order, ranks)
    if form != "autoware":
        return Level(form, order, inverse, (given[f"neighbours_{stage}"],))
    places = given[prefix + "grid_coord"]
    batch = torch.zeros(places.shape[0], dtype=torch.long)
    voxels = torch.cat([batch[:, None].int(), places.int()], 1)
    return Level(form, order, inverse, IndicePairs.apply(voxels, config.grid.extent(stage))[1:4])


class SparseConv(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, 3, 3, 3, width) / (6 * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor, level: Level) -> Any:
        if level.form == "autoware":
            return ImplicitGemm.apply(x, self.weight, *level.tables) + self.bias
        table = level.tables[0]
        if level.form == "eager":
            return convolve_by_taps(x, self.weight, table) + self.bias
        # Only the pairs that exist are multiplied. One gather then lines them up for summing.
        taps = self.weight.flatten(1, 3).permute(1, 2, 0)
        parts = [x[table[tap][table[tap] >= 0].long()] @ taps[tap] for tap in range(27)]
        present = table.flatten() >= 0
        places = (present.long().cumsum(0) * present).view(27, -1)
        products = torch.cat([x.new_zeros(1, len(self.bias)), *parts])
        return sum((products[places[tap]] for tap in range(27)), self.bias)


def attend(query: Tensor, key: Tensor, value: Tensor, form: Form, shift: bool = False) -> Tensor:
    if form == "eager":
        return functional.scaled_dot_product_attention(query, key, value)
    scores = (query / 4 if shift else query * 0.25) @ key.transpose(-2, -1)
    if shift and form == "autoware":
        scores = scores - scores.max(-1, keepdim=True).values
    return scores.softmax(-1) @ value


class Block(nn.Module):
    def __init__(self, width: int, window: int, curve: int) -> None:
        super().__init__()
        self.width, self.window, self.curve = width, window, curve
        self.conv = SparseConv(width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.proj = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor, seen_by_conv: Tensor, level: Level) -> Any:
        x = x + self.mix(self.conv(seen_by_conv, level))
        count = shape_as_tensor(x)[0]
        padded = (count + self.window - 1) // self.window * self.window
        order = level.order[self.curve][torch.arange(padded).clamp(max=count - 1)]
        inverse = torch.arange(count)[level.inverse[self.curve]]
        qkv = self.qkv(x)[order].reshape(-1, self.window, 3, self.width // 16, 16)
        query, key, value = qkv.permute(2, 0, 3, 1, 4).unbind()
        mixed = attend(query, key, value, level.form).transpose(1, 2).reshape(-1, self.width)
        x = x + self.proj(mixed[inverse])
        return x + self.mlp(x)


def projection(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs, 1e-3), nn.GELU())


def blocks(width: int, count: int, config: Config) -> Any:
    return nn.ModuleList(Block(width, config.window, index % 2) for index in range(count))


class Encoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        widths = config.channels
        self.entries: Any = nn.ModuleList(map(projection, (4, *widths), widths))
        self.stages: Any = nn.ModuleList(blocks(width, config.blocks, config) for width in widths)

    def pool(self, x: Tensor, given: Tensors, stage: int, form: Form) -> Any:
        prefix = f"serialized_pooling_{stage - 1}_"
        linear, norm, gelu = self.entries[stage]
        x, starts = linear(x)[given[prefix + "indices"]], given[prefix + "indptr"]
        width = self.config.channels[stage]
        if form == "standard":
            cells = given[f"pooling_cluster_{stage - 1}"][:, None].expand(-1, width)
            return gelu(norm(ScatterMax.apply(x[given[prefix + "head_indices"]], cells, x)))
        return gelu(norm(SegmentCsr.apply(x, starts, width)))

    def forward(self, given: Tensors, form: Form) -> Tensors:
        made = {}
        x = self.entries[0](given["feat"])
        for stage in range(STAGES):
            if stage:
                x = self.pool(x, given, stage, form)
            level = level_of(given, stage, self.config, form)
            for block in self.stages[stage]:
                x = block(x, x, level)
            made[f"point_feat_{stage}"] = x
        return made


class SegmentationHead(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        widths = config.decoder_channels
        self.coarse = nn.ModuleList(map(projection, (*widths[1:], config.channels[-1]), widths))
        self.skips = nn.ModuleList(map(projection, config.channels, widths))
        self.stages: Any = nn.ModuleList(
            blocks(width, depth, config)
            for width, depth in zip(widths, config.decoder_depths, strict=True)
        )
        self.classifier = nn.Linear(widths[0], 15)

    def forward(self, given: Tensors, form: Form) -> Tensors:
        x = given["point_feat_4"]
        for stage in reversed(range(STAGES - 1)):
            skip = self.skips[stage](given[f"point_feat_{stage}"])
            x = skip + self.coarse[stage](x)[given[f"pooling_cluster_{stage}"]]
            for block in self.stages[stage]:
                x = skip = block(x, skip, level_of(given, stage, self.config, form))
        probabilities = self.classifier(x).float().softmax(1)
        return {"pred_labels": probabilities.argmax(1), "pred_probs": probabilities}


def conv_norm(width: int, dilation: int = 1, epsilon: float = 1e-3) -> nn.Sequential:
    conv = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(width, epsilon))


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)

    def forward(self, queries: Tensor, keys: Tensor, form: Form) -> Any:
        query, key, value = (
            layer(x).view(x.shape[0], x.shape[1], self.width // 16, 16).transpose(1, 2)
            for layer, x in zip(self.layers, (queries, keys, keys), strict=False)
        )
        mixed = attend(query, key, value, form, shift=True).transpose(1, 2).reshape(queries.shape)
        return self.norm(queries + self.layers[3](mixed))


class DetectionHead(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        skip, deep = config.channels[-2:]
        width = config.bev_channels
        self.coarse, self.skip = projection(deep, skip), projection(skip, skip)
        self.narrow = nn.Sequential(nn.Linear(skip, width, False), nn.BatchNorm1d(width), nn.ReLU())
        self.stem = nn.Sequential(conv_norm(width, 1, 1e-5), nn.ReLU(), conv_norm(width), nn.ReLU())
        self.residuals = nn.ModuleList(
            nn.Sequential(conv_norm(width, step), nn.ReLU(), conv_norm(width, step))
            for step in config.dilations
        )
        self.shared = nn.Sequential(conv_norm(width), nn.ReLU())
        self.heat = nn.Sequential(conv_norm(width), nn.ReLU(), nn.Conv2d(width, 7, 3, padding=1))
        self.classes = nn.Conv1d(7, width, 1)
        self.query_places = perceptron(2, width, width)
        self.key_places = perceptron(2, width, width)
        self.among, self.across = Attention(width), Attention(width)
        self.mlp, self.norm = perceptron(width, 2 * width, width), nn.LayerNorm(width)
        sizes = {"heatmap": 7, "center": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(
                    nn.Conv1d(width, width, 1, bias=False),
                    nn.BatchNorm1d(width, 1e-3),
                    nn.ReLU(),
                    nn.Conv1d(width, size, 1),
                )
                for name, size in sizes.items()
            }
        )

    def from_above(self, given: Tensors) -> Any:
        side, width = self.config.grid.cells // 8, self.config.bev_channels
        coarse = self.coarse(given["point_feat_4"])[given["pooling_cluster_3"]]
        rows = self.narrow(self.skip(given["point_feat_3"]) + coarse)
        x, y = given["point_grid_coord_3"][:, 0].long(), given["point_grid_coord_3"][:, 1].long()
        inside = (x >= 0) & (x < side) & (y >= 0) & (y < side)
        cells = (y[inside] * side + x[inside])[:, None].expand(-1, width)
        canvas = ScatterMax.apply(rows.new_zeros(side * side, width), cells, rows[inside])
        picture = self.stem(canvas.view(1, side, side, width).permute(0, 3, 1, 2))
        for residual in self.residuals:
            picture = torch.relu(residual(picture) + picture)
        return self.shared(picture)

    def forward(self, given: Tensors, form: Form) -> Tensors:
        side = self.config.grid.cells // 8
        picture = self.from_above(given)
        dense = self.heat(picture).float()
        heat = dense.sigmoid()
        peaks = heat.clone()
        peaks[:, [0, 1, 2, 3], 1:-1, 1:-1] = functional.max_pool2d(heat[:, [0, 1, 2, 3]], 3, 1)
        heat = (heat * (peaks == heat)).flatten(2)
        best = heat.flatten(1).topk(self.config.proposals).indices
        labels, cells = best // heat.shape[-1], best % heat.shape[-1]

        def at_cells(x: Tensor) -> Tensor:
            return x.gather(2, cells[:, None].expand(-1, x.shape[1], -1))

        steps = torch.arange(side, dtype=torch.float32) + 0.5
        places = torch.stack(torch.meshgrid(steps, steps, indexing="ij")[::-1], -1).view(1, -1, 2)
        chosen = places.gather(1, cells[..., None].expand(-1, -1, 2))
        features = picture.flatten(2)
        kinds = self.classes(functional.one_hot(labels, 7).permute(0, 2, 1).float())
        queries = (at_cells(features) + kinds).transpose(1, 2) + self.query_places(chosen)
        keys = features.transpose(1, 2) + self.key_places(places)
        queries = self.across(self.among(queries, queries, form), keys, form)
        queries = self.norm(queries + self.mlp(queries)).transpose(1, 2)
        made = {name: head(queries).float() for name, head in self.heads.items()}
        made["center"] = made["center"] + chosen.permute(0, 2, 1)
        ranked = {"dense_heatmap": dense, "query_heatmap_score": at_cells(heat)}
        return ranked | {"query_labels": labels} | made


class Networks(nn.ModuleDict):
    """With generated weights. No norm or bias keeps its default, which would hide a mistake."""

    def __init__(self, config: Config) -> None:
        torch.manual_seed(0)
        kinds = {"encoder": Encoder, "seg3d_head": SegmentationHead, "det3d_head": DetectionHead}
        super().__init__({name: kind(config) for name, kind in kinds.items()})
        self.config = config
        self.eval().requires_grad_(False)
        for name, tensor in self.state_dict().items():
            if name.endswith(("bias", "running_mean")):
                tensor.uniform_(-0.2, 0.2)
            elif tensor.ndim == 1:
                tensor.uniform_(0.7, 1.3)
            elif 2 <= tensor.ndim <= 4:
                tensor.normal_(0, tensor[0].numel() ** -0.5)
        # Coordinates are large, and so would be everything after them.
        self.get_parameter("encoder.entries.0.0.weight")[:, :2] *= 0.1
        for name in ("query_places", "key_places"):
            self.get_parameter(f"det3d_head.{name}.0.weight").mul_(8 / config.grid.cells)
        self.get_parameter("det3d_head.heat.2.weight").mul_(0.3)
        self.get_parameter("det3d_head.heat.2.bias").sub_(2)

    def forward(self, given: Tensors) -> Tensors:
        given = given | self["encoder"](given, "eager")
        return given | self["seg3d_head"](given, "eager") | self["det3d_head"](given, "eager")
