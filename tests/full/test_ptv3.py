"""PTv3 against a PyTorch model that is exported as Autoware exports its own."""

import json

import numpy as np
import pytest
from ptv3.agreement import compare, run_oracle
from ptv3.frames import read_scan
from ptv3.network import TINY, Config, Networks
from ptv3.package import export_package, made_up_scan

SCANS = ["autoware_test.pcd", "nebula_vls128_xyz.pcd"]


def exported(config, tmp_path_factory):
    networks = Networks(config)
    return networks, export_package(networks, tmp_path_factory.mktemp("ptv3"))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return exported(TINY, tmp_path_factory)


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    return exported(Config(), tmp_path_factory)


def label(tapetum, cloud, folder, *flags):
    return json.loads(tapetum("lidar", cloud, "-m", folder, "--json", *flags).stdout)


def expect_the_same(agreement):
    assert agreement.labels >= 0.999
    assert agreement.worst_score < 1e-3 and agreement.worst_entropy < 1e-3
    assert agreement.expected_boxes == agreement.matched_boxes == agreement.found_boxes > 0


@pytest.mark.parametrize("count", [30, 9000])
def test_a_tiny_export_agrees_in_both_neighbour_modes(tapetum, tiny, tmp_path, count):
    networks, folder = tiny
    points = made_up_scan(TINY.grid, count, seed=1)
    np.save(tmp_path / "scan.npy", points)
    scores = {}
    for mode in ("alias-first", "exact"):
        flags = ("--precision", "fp32", "--min-voxels", 0, "--neighbour-mode", mode)
        result = label(tapetum, tmp_path / "scan.npy", folder, *flags)
        expected = run_oracle(networks, points, mode == "exact")
        if count > 1000:
            expect_the_same(compare(result, expected, TINY.grid, 2e-3))
        else:
            # Most cells are empty, so they tie, and which of them become queries is arbitrary.
            assert compare(result, expected, TINY.grid, 2e-3).worst_score < 1e-4
        scores[mode] = np.array(result["scores"])
    assert count < 1000 or np.abs(scores["exact"] - scores["alias-first"]).max() > 1e-2


def test_the_rewrites_leave_nothing_heavy_to_the_references(tapetum, tiny):
    flags = ("--iterations", 1, "--warmup", 0, "--op-tracing", "--precision", "fp32", "--json")
    report = json.loads(tapetum("perf", "-m", tiny[1], *flags).stdout)
    ran = {
        role: {row["op"] for row in component["operators"]}
        for role, component in report["components"].items()
    }
    assert {"SparseConv", "Attention", "SegmentCSR", "Linear+Gelu"} <= ran["encoder"]
    assert {"Winograd+Relu", "Winograd+Add+Relu", "Attention", "ScatterND"} <= ran["det3d-head"]
    unwanted = {"BatchNormalization", "Conv", "Erf", "Gemm", "MatMul", "ReduceMax"}
    unwanted |= {"autoware.ImplicitGemm", "autoware.GetIndicePairsImplicitGemm"}
    assert not unwanted & set.union(*ran.values())
    assert "Transpose" not in ran["encoder"] | ran["seg3d-head"]


def test_the_graphs_also_run_alone(tapetum, tiny, tmp_path):
    """Then they find their own neighbours."""
    import onnx

    networks, folder = tiny
    expected = run_oracle(networks, made_up_scan(TINY.grid, 2000))
    graph = folder / "ptv3_encoder.onnx"
    np.savez(
        tmp_path / "in.npz",
        **{port.name: expected[port.name] for port in onnx.load(graph).graph.input},
    )
    tapetum("run", graph, "--input-data", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npz")["point_feat_4"], expected["point_feat_4"], atol=2e-4
    )


def test_the_counts_of_autowares_scan(tapetum, shared_data):
    facts = json.loads(tapetum("inspect", shared_data / "lidar" / SCANS[0], "--json").stdout)
    assert (facts["points"], facts["points_in_range"]) == (65536, 64651)
    assert facts["stage_counts"] == [31066, 19466, 10525, 4782, 2031]
    assert facts["neighbour_pairs"] == {
        "alias-first": [134228, 113164, 78143, 40084, 18707],
        "exact": [134228, 113346, 79177, 40480, 19189],
    }


@pytest.mark.slow
@pytest.mark.parametrize("scan", SCANS)
def test_a_full_size_export_agrees_on_real_scans(tapetum, full_size, shared_data, scan):
    networks, folder = full_size
    path, grid = shared_data / "lidar" / scan, networks.config.grid
    expected = run_oracle(networks, read_scan(path))
    exact = compare(label(tapetum, path, folder, "--precision", "fp32"), expected, grid, 2e-3)
    result = label(tapetum, path, folder)
    rough = compare(result, expected, grid, 0.1)
    print(f"\n{scan}\n  fp32: {exact}\n  {result['precision']}: {rough}")
    expect_the_same(exact)
    # One voxel may hold a quarter of the points, so no share of them is bounded. Each must be a
    # near tie, though, to change its label.
    assert rough.voxel_labels >= 0.99 and rough.widest_lead < 0.05
