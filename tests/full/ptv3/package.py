"""Exports the networks with Autoware's settings, and writes their parameter files."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .frames import DETECTION_CLASSES, Array, Grid, prepare
from .network import Config, Form, Networks, Tensors

POINT_CLASSES = [
    "car",
    "truck",
    "bus",
    "bicycle",
    "pedestrian",
    "traffic_cone",
    "barrier",
    "debris",
    "drivable_flat",
    "non_drivable_flat",
    "vegetation",
    "building",
    "vertical_thin",
    "static_clutter",
    "noise",
]


def made_up_scan(grid: Grid, count: int, seed: int = 0) -> Array:
    """Ground and posts. Some points lie outside the crop, and some in its topmost voxels."""
    random = np.random.default_rng(seed)
    points = random.normal(0, grid.reach / 3, (count, 4))
    points[:, 2] = random.normal(-1, 0.05, count)
    posts = count // 2
    points[:posts, :2] = points[random.integers(0, min(60, count), posts), :2]
    points[:posts, :2] += random.normal(0, 0.4, (posts, 2))
    points[:posts, 2] = random.uniform(-3.2, 5.2, posts)
    points[:, 3] = random.integers(0, 256, count)
    return random.permutation(points).astype(np.float32)


def tensors_of(frame: dict[str, Array]) -> Tensors:
    return {name: torch.from_numpy(table) for name, table in frame.items()}


class Reads(dict[str, Tensor]):
    """Notes which tensors a network asks for."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__(tensors)
        self.names: dict[str, None] = {}

    def __getitem__(self, name: str) -> Tensor:
        self.names[name] = None
        return super().__getitem__(name)


class Positional(nn.Module):
    def __init__(self, network: nn.Module, names: list[str], form: Form) -> None:
        super().__init__()
        self.network, self.names, self.form = network, names, form

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(dict(zip(self.names, tensors, strict=True)), self.form).values())


def export_graphs(networks: Networks, folder: Path, form: Form) -> None:
    grid = networks.config.grid
    given = tensors_of(prepare(made_up_scan(grid, 700), grid))
    for role, network in networks.items():
        reads = Reads(given)
        made = network(reads, form)
        names = list(reads.names)
        # Every size has a name of its own, so that nothing says which are equal.
        sideways = ("serialized_code", "serialized_order", "serialized_inverse")
        axes: dict[str, Any] = {
            name: {int(name.endswith(sideways) or "neighbours" in name): f"{name}_size"}
            for name in names + ([] if role == "det3d_head" else list(made))
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                Positional(network, names, form).eval(),
                tuple(given[name] for name in names),
                str(folder / f"ptv3_{role}.onnx"),
                input_names=names,
                output_names=list(made),
                dynamic_axes=axes,
                opset_version=17 if form == "autoware" else 18,
                do_constant_folding=form != "autoware",
                dynamo=False,
            )
        given |= made


def write_parameters(config: Config, folder: Path) -> None:
    reach = config.grid.reach
    sections = {
        "encoder": f"""encoder:
      point_cloud_range: [{-reach}, {-reach}, -3.0, {reach}, {reach}, 5.0]
      voxel_size: [0.12, 0.12, 0.12]
      serialization_orders: ["z", "z-trans"]
      pooling_strides: [2, 2, 2, 2]
      enc_channels: {list(config.channels)}""",
        "seg3d_head": f"""segmentation3d:
      dec_depths: {list(config.decoder_depths)}
      class_names: {POINT_CLASSES}
      palette: [
        # Red, green and blue for each class
        {", ".join(map(str, np.random.default_rng(0).integers(70, 256, 45)))},
      ]""",
        "det3d_head": f"""detection3d:
      bbox_voxel_size: [0.96, 0.96, 8.0]
      has_twist: true
      num_proposals: {config.proposals}
      post_center_range: [{-reach - 10}, {-reach - 10}, -5.0, {reach + 10}, {reach + 10}, 12.0]
      class_names: {DETECTION_CLASSES}""",
    }
    for role, text in sections.items():
        path = folder / f"ml_package_ptv3_{role}.param.yaml"
        path.write_text(f"/**:\n  ros__parameters:\n    {text}\n")


def package_key() -> str:
    """Changes whenever an export might."""
    sources = [Path(__file__).with_name(name) for name in ("frames.py", "network.py", "package.py")]
    contents = torch.__version__.encode() + b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(contents).hexdigest()[:12]


def export_package(networks: Networks, folder: Path, form: Form = "autoware") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    export_graphs(networks, folder, form)
    write_parameters(networks.config, folder)
    return folder
