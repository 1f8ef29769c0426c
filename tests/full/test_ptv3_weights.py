"""Any PTv3 package against ONNX's reference evaluator; TAPETUM_CHECK_MODEL names its folder.

Without that variable it checks a tiny export, so that the check itself is known to work.
"""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from ptv3.agreement import compare
from ptv3.frames import Grid, neighbours, prepare
from ptv3.network import TINY, Networks, convolve_by_taps, max_of_runs
from ptv3.package import export_package, made_up_scan


class Argsort(OpRun):
    op_domain = "autoware"

    def _run(self, keys):
        return (np.argsort(keys),)


class SegmentCSR(OpRun):
    op_domain = "autoware"

    def _run(self, rows, starts, **_):
        return (max_of_runs(torch.tensor(rows), torch.tensor(starts)).numpy(),)


class GetIndicePairsImplicitGemm(OpRun):
    op_domain = "autoware"

    def _run(self, voxels, spatial_shape, **_):
        unused = voxels[:, 0]
        return voxels, neighbours(voxels[:, 1:], spatial_shape, False), unused, unused, unused


class ImplicitGemm(OpRun):
    op_domain = "autoware"

    def _run(self, *inputs, **_):
        return (convolve_by_taps(*map(torch.tensor, inputs[:3])).numpy(),)


class ScatterElements(OpRun):
    """ONNX's own loops over every element in Python."""

    def _run(self, data, indices, updates, axis, reduction):
        data, indices, updates = map(torch.tensor, (data, indices, updates))
        if reduction == "max":
            return (data.scatter_reduce(axis, indices, updates, "amax").numpy(),)
        return (data.scatter(axis, indices, updates).numpy(),)


def test_the_graphs_give_what_onnx_says(tapetum, tmp_path):
    named = os.environ.get("TAPETUM_CHECK_MODEL")
    folder = Path(named) if named else export_package(Networks(TINY), tmp_path / "tiny")
    settings = (folder / "ml_package_ptv3_encoder.param.yaml").read_text()
    reach = float(re.search(r"point_cloud_range:\s*\[\s*-([\d.]+)", settings)[1])
    grid = Grid(round(reach / 0.06))
    points = made_up_scan(grid, 5000)
    tensors = prepare(points, grid)
    operators = [Argsort, SegmentCSR, GetIndicePairsImplicitGemm, ImplicitGemm, ScatterElements]
    for role in ("encoder", "seg3d_head", "det3d_head"):
        graph = ReferenceEvaluator(onnx.load(folder / f"ptv3_{role}.onnx"), new_ops=operators)
        made = graph.run(None, {name: tensors[name] for name in graph.input_names})
        tensors |= zip(graph.output_names, made, strict=True)

    np.save(tmp_path / "scan.npy", points)
    flags = ("--precision", "fp32", "--min-voxels", 0, "--json")
    result = json.loads(tapetum("lidar", tmp_path / "scan.npy", "-m", folder, *flags).stdout)
    agreement = compare(result, tensors, grid, 2e-3)
    print(agreement)
    assert agreement.labels >= 0.999 and agreement.worst_score < 1e-3
    assert agreement.expected_boxes == agreement.matched_boxes == agreement.found_boxes
