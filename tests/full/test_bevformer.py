"""A miniature BEVFormer against PyTorch and OpenCV, and through the tools."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from bevformer import drives, network, weights
from bevformer.pipeline import CAMERAS, Stream, project_pillars, projections
from torchvision.ops import deform_conv2d
from torchvision.transforms.functional import rotate

CONFIG = weights.MINIATURE
SIZES = [(240, 135), (480, 270), (333, 217), (97, 61), (241, 135), (640, 100)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bevformer")
    weights.write(folder, CONFIG)
    return folder


@pytest.fixture
def drive(tmp_path):
    return drives.write_drive(tmp_path, [drives.noise_scene(tmp_path, SIZES)])


@pytest.fixture
def surround(tapetum):
    def run(model, manifests, *flags):
        flags = ("-m", model, "--precision", "fp32", "--return-raw", "--json", *flags)
        return list(map(json.loads, tapetum("surround", *manifests, *flags).stdout.splitlines()))

    return run


@pytest.fixture
def step(build_dir, tmp_path):
    tool = build_dir / "src/models/bevformer/bevformer_step"
    return lambda *words: subprocess.run([tool, *words], cwd=tmp_path, check=True)


def assert_like_pytorch(results, manifests):
    oracle = Stream(weights.generate(CONFIG), CONFIG)
    for result, manifest in zip(results, manifests, strict=True):
        for name, expected in oracle(manifest).items():
            np.testing.assert_allclose(result["raw"][name], expected, rtol=0, atol=2e-4)


def test_the_generated_checkpoint_has_the_published_totals():
    shapes = weights.all_shapes(weights.Config()).values()
    assert len(shapes) == 1001
    assert sum(np.prod(shape) for shape in shapes if shape) == 59_568_963


@pytest.mark.parametrize(
    ("layout", "scale_intrinsics"), [("default", True), ("training", True), ("node", False)]
)
def test_a_drive_agrees_with_pytorch(surround, model, tmp_path, layout, scale_intrinsics):
    scene = drives.noise_scene(tmp_path, SIZES, scale_intrinsics=scale_intrinsics)
    manifests = drives.write_drive(tmp_path, [scene], can_bus_layout=layout)
    results = surround(model, manifests)
    assert [result["meta"]["stream"]["use_prev_bev"] for result in results] == [0, 1, 1]
    assert_like_pytorch(results, manifests)


@pytest.mark.parametrize(
    "size", [(1920, 1080), (3200, 1800), (1280, 720), (2881, 1861), (1601, 899), (37, 1), (1, 1)]
)
def test_resizing_is_opencvs_bit_for_bit(step, tmp_path, size):
    pixels = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    cv2.imwrite(tmp_path / "in.bmp", pixels)
    step("resize", "in.bmp", "out.png")
    assert np.array_equal(cv2.imread(tmp_path / "out.png"), cv2.resize(pixels, (1600, 900)))


def test_a_training_checkpoint_loads(surround, model, drive, tmp_path):
    state = {f"module.{name}": tensor for name, tensor in weights.generate(CONFIG).items()}
    torch.save({"meta": {"epoch": 24}, "state_dict": state}, tmp_path / "latest.pth")
    shutil.copy(model / "config.json", tmp_path)
    assert_like_pytorch(surround(tmp_path / "latest.pth", drive), drive)


def test_built_graphs_run_here_and_in_onnx_runtime(tapetum, surround, model, drive, tmp_path):
    tapetum("build", "-m", model, "-o", tmp_path / "built")
    assert_like_pytorch(surround(tmp_path / "built", drive), drive)

    random = np.random.default_rng(0)
    for role in ("image-encoder", "bev-transformer"):
        path = tmp_path / "built" / f"{role}_model.onnx"
        session = onnxruntime.InferenceSession(path)
        inputs = {}
        for port in session.get_inputs():
            shape = [size if isinstance(size, int) else 3 for size in port.shape]
            floats, ints = random.random(shape, np.float32), random.integers(-1, 6, shape, np.int32)
            inputs[port.name] = ints if "int32" in port.type else floats
        np.savez(tmp_path / "in.npz", **inputs)
        tapetum("run", path, "--input-data", tmp_path / "in.npz", "-o", tmp_path / f"{role}.npz")
        ours = np.load(tmp_path / f"{role}.npz")
        for port, theirs in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            np.testing.assert_allclose(ours[port.name], theirs, rtol=0, atol=2e-4)


def test_deformable_convolution_is_torchvisions(tapetum, tmp_path):
    torch.manual_seed(0)
    x, weight = torch.randn(2, 19, 11, 13), torch.randn(7, 19, 3, 3) / 13
    offsets, mask = 3 * torch.randn(2, 18, 6, 7), torch.rand(2, 9, 6, 7)
    graph = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 20]>
        g (float[2,19,11,13] x, float[2,18,6,7] offsets, float[2,9,6,7] mask) => (float[2,7,6,7] y)
        { y = DeformConv <pads = [1,1,1,1], strides = [2,2]> (x, weight, offsets, "", mask) }""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weight.numpy(), "weight"))
    onnx.save(graph, tmp_path / "g.onnx")
    np.savez(tmp_path / "in.npz", x=x.numpy(), offsets=offsets.numpy(), mask=mask.numpy())
    tapetum("run", "g.onnx", "--input-data", "in.npz", "-o", "out.npz", cwd=tmp_path)
    expected = deform_conv2d(x, offsets, weight, stride=2, padding=1, mask=mask)
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], expected, rtol=0, atol=1e-5)


def test_history_turns_as_torchvision_rotates(step, tmp_path):
    degrees = [0, 0.4, 6.72, 33.3, 90, 180, 271.1, 352.87, 359.9]
    np.save(tmp_path / "in.npy", np.radians(degrees))
    step("turn", "in.npy", "out.npz")
    tables = np.load(tmp_path / "out.npz")
    # In double precision, or torchvision's own rounding decides the cells that are nearly ties.
    numbered = torch.arange(1, 150 * 150 + 1, dtype=torch.float64).view(1, 150, 150)
    for index, angle in enumerate(degrees):
        ours = (tables[f"cells{index}"] + 1) * tables[f"kept{index}"][:, 0]
        assert np.array_equal(ours, rotate(numbered, angle, center=[100, 100]).flatten()), angle


@pytest.mark.parametrize(("points", "anchor_count"), [(4, 1), (8, 4)])
def test_deformable_attention_samples_as_pytorch_does(step, tmp_path, points, anchor_count):
    torch.manual_seed(0)
    queries, views, heads, height, width = 301, 3, 8, 23, 40
    maps = torch.randn(6, height, width, 256)
    offsets = 3 * torch.randn(queries, heads, points, 2)
    logits = torch.randn(queries, heads, points)
    anchors = 1.4 * torch.rand(queries, views, anchor_count, 2) - 0.2
    sources = torch.randint(-4, 6, (queries, views), dtype=torch.int32).clamp(min=-1)
    np.savez(tmp_path / "in.npz", maps, offsets.flatten(1), logits.flatten(1), anchors, sources)
    step("attend", "in.npz", "out.npz")

    total = torch.zeros(queries, 256)
    for view in range(views):
        places = anchors[:, view].repeat(1, points // anchor_count, 1)[:, None]
        places = places + offsets / torch.tensor([width, height])
        for camera, values in enumerate(maps):
            sees = sources[:, view] == camera
            total[sees] += network.sample(values, places[sees], logits[sees])
    counts = (sources >= 0).sum(1, keepdim=True)
    assert counts.unique().tolist() == [0, 1, 2, 3]
    expected = total / counts.clamp(min=1)
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["seen"], expected, rtol=0, atol=2e-5)


def test_inspect_counts_the_cells_of_real_rigs(tapetum, shared_data, tmp_path):
    frames = sorted(shared_data.glob("surround/*/frame.json"))
    assert frames
    for frame in frames:
        scene, config = drives.recorded_scene(frame.parent), weights.Config()
        manifest = drives.write_drive(tmp_path, [scene])[0]
        report = json.loads(tapetum("inspect", manifest, "--json").stdout)
        matrices = projections(scene["calibration"], [config.camera_size] * 6, config)
        _, visible = project_pillars(matrices, config)
        counts = {camera["camera"]: camera["visible_cells"] for camera in report["cameras"]}
        assert counts == dict(zip(CAMERAS, visible.sum(1).tolist(), strict=True))
        assert report["unseen_cells"] == (~visible.any(0)).sum()
        assert report["warnings"] == []
