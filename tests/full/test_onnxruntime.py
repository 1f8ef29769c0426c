"""Every model through ONNX Runtime's providers, against our own CPU."""

import json
import os
import shutil
import subprocess
import sysconfig

import numpy as np
import onnx
import pytest
from bevformer import drives, weights
from conftest import ROOT
from ptv3.network import TINY, Networks
from ptv3.package import export_package, made_up_scan
from serving import mask_from_rle, miniatures

CAT = ROOT / "examples/cat.jpg"
CLICK = ("--point", "220,150")


@pytest.fixture(
    scope="module", params=["ort-cpu", pytest.param("openvino", marks=pytest.mark.slow)]
)
def provider(request, tapetum):
    """Its name for --ep, and the variables that lead to it."""
    packages = sysconfig.get_path("platlib")
    if request.param == "openvino":
        if "TAPETUM_OPENVINO_PYTHON" not in os.environ:
            pytest.skip("TAPETUM_OPENVINO_PYTHON must name a Python with onnxruntime-openvino")
        ask = "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
        python = os.environ["TAPETUM_OPENVINO_PYTHON"]
        packages = subprocess.check_output([python, "-c", ask], text=True)
    env = {"TAPETUM_ONNXRUNTIME": packages}
    if "this build leaves out ONNX Runtime" in tapetum("sys", env=env).stdout:
        pytest.skip("the build has no ONNX Runtime back end; see scripts/build --onnxruntime")
    return request.param, env


@pytest.fixture
def through(tapetum, provider):
    def run(*arguments, **options):
        flags = ("--device", "cpu", "--ep", provider[0], "--json")
        return tapetum(*arguments, *flags, env=provider[1], **options)

    return run


@pytest.fixture
def both(tapetum, through):
    """A command's results through the provider, and on our CPU."""

    def run(*arguments):
        runs = through(*arguments), tapetum(*arguments, "--precision", "fp32", "--json")
        return [list(map(json.loads, done.stdout.splitlines())) for done in runs]

    return run


@pytest.fixture(scope="module")
def models(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    miniatures(build_dir, folder)
    shutil.rmtree(folder / "bevformer")
    (folder / "bevformer").mkdir()
    weights.write(folder / "bevformer", weights.MINIATURE)
    return folder


@pytest.fixture(scope="module")
def exported_ptv3(tmp_path_factory):
    return export_package(Networks(TINY), tmp_path_factory.mktemp("ptv3"))


def assert_same_masks(ours, expected):
    ours, expected = (
        [instance for result in side[0]["results"] for instance in result["instances"]]
        for side in (ours, expected)
    )
    assert expected
    for instance, reference in zip(ours, expected, strict=True):
        assert instance["score"] == pytest.approx(reference["score"], abs=1e-3)
        mask, wanted = (np.array(mask_from_rle(each["mask_rle"])) for each in (instance, reference))
        assert (mask & wanted).sum() >= 0.999 * (mask | wanted).sum()


def test_the_back_ends_own_tests_pass(build_dir, provider):
    name, env = provider
    program = build_dir / "src/backends/onnxruntime/tapetum_onnxruntime_tests"
    chosen = f"--gtest_filter=Installed/*/{name.removeprefix('ort-')}"
    output = subprocess.check_output([program, chosen], env={**os.environ, **env}, text=True)
    assert "[       OK ]" in output
    assert "SKIPPED" not in output


@pytest.mark.parametrize(
    ("model", "resident"),
    [
        ("miniature", "image-encoder"),
        ("point-only", "image-encoder"),
        ("sam3", "image-encoder"),
        ("ptv3", "encoder"),
        ("bevformer", "image-encoder"),
    ],
)
def test_each_network_agrees(through, models, model, resident):
    report = json.loads(through("check", "-m", models / model, "--iterations", "1").stdout)
    assert report["agrees"]
    assert all(network["latency_ms"] > 0 for network in report["components"].values())
    outputs = report["components"][resident]["outputs"].values()
    assert all(output["stays_on_device"] for output in outputs)


@pytest.mark.parametrize(
    ("model", "prompts"),
    [
        ("miniature", (*CLICK, "--candidates")),
        ("miniature", ("--box", "9,9,200,200", "--box", "90,20,400,280")),
        ("point-only", (*CLICK, "--point", "20,20,0")),
        ("sam3", ("--text", "cat", "--text", "a car", "--threshold", "0.1")),
        ("sam3", ("--text", "cat", "--example-box", "9,9,200,200", "--threshold", "0.1")),
        ("sam3", CLICK),
    ],
)
def test_masks_agree(both, models, model, prompts):
    assert_same_masks(*both("segment", CAT, "-m", models / model, *prompts))


@pytest.mark.slow
def test_masks_agree_with_real_weights(both):
    assert_same_masks(*both("segment", CAT, *CLICK, "--candidates"))


def test_a_cloud_agrees_through_autowares_export(both, exported_ptv3, tmp_path):
    np.save(tmp_path / "scan.npy", made_up_scan(TINY.grid, 9000, seed=1))
    flags = ("-m", exported_ptv3, "--min-voxels", "0")
    [ours], [expected] = both("lidar", tmp_path / "scan.npy", *flags)
    assert np.mean(np.equal(ours["label_ids"], expected["label_ids"])) >= 0.999
    scores = [np.array(side["scores"], float) for side in (ours, expected)]
    np.testing.assert_allclose(*scores, rtol=0, atol=1e-3)
    scores = [[box["score"] for box in side["detections"]] for side in (ours, expected)]
    assert scores[1]
    np.testing.assert_allclose(*scores, rtol=0, atol=1e-3)


def test_ptv3s_long_codes_never_reach_the_device(through, exported_ptv3):
    flags = ("--component", "encoder", "--iterations", "1", "--warmup", "0")
    names = json.loads(through("perf", "-m", exported_ptv3, *flags).stdout)["model_info"][
        "input_names"
    ]
    assert "serialized_inverse" in names
    assert "serialized_code" not in names


def test_a_drive_agrees_with_its_history_on_the_device(both, through, models, tmp_path):
    frames = drives.write_drive(tmp_path, [drives.noise_scene(tmp_path, [(240, 135)] * 6)])
    model = ("-m", models / "bevformer")
    for ours, expected in zip(*both("surround", *frames, *model, "--return-raw"), strict=True):
        for name, values in expected["raw"].items():
            np.testing.assert_allclose(ours["raw"][name], values, rtol=0, atol=2e-4)
    report = json.loads(through("check", *model, "--iterations", "0").stdout)
    assert report["components"]["bev-transformer"]["outputs"]["bev"]["stays_on_device"]


def test_check_fails_when_the_numbers_differ(tapetum, tmp_path):
    """int8 cannot tell these two products apart, so their difference is lost."""
    graph = onnx.parser.parse_graph(
        "g (float[8, 96] x) => (float[8, 96] y) { a = MatMul(x, w) b = MatMul(x, v) y = Sub(a, b) }"
    )
    matrix, noise = np.random.default_rng(0).normal(size=(2, 96, 96)).astype(np.float32)
    for name, values in (("w", matrix), ("v", matrix + noise / 10_000)):
        graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    opsets = [onnx.helper.make_opsetid("", 20)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), tmp_path / "g.onnx")
    done = tapetum("check", "-m", tmp_path / "g.onnx", "--precision", "int8", check=False)
    assert (done.returncode, "DIFFERS" in done.stdout) == (1, True)


def test_a_missing_provider_says_what_to_install(tapetum, provider, tmp_path):
    flags = ("segment", CAT, *CLICK, "--offline", "-m", tmp_path)
    for env in (provider[1], {"TAPETUM_ONNXRUNTIME": tmp_path}):
        done = tapetum(*flags, "--ep", "QNNExecutionProvider", env=env, check=False)
        assert (done.returncode, "pip install onnxruntime onnxruntime-qnn" in done.stderr) == (
            2,
            True,
        )


def test_the_first_device_can_be_named_and_a_missing_one_is(through, provider, models):
    flags = ("segment", CAT, *CLICK, "-m", models / "miniature", "--device-option")
    through(*flags, "device_id=0")
    if provider[0] == "openvino":
        assert "GPU.9 is not available" in through(*flags, "device_type=GPU.9", check=False).stderr


def test_analyze_covers_back_ends_that_are_not_here(tapetum, provider, models):
    flags = ("--ep", "all", "--device", "all", "--json")
    done = tapetum("analyze", "-m", models / "miniature", *flags, env=provider[1])
    results = {(r["ep_type"], r["device_type"]): r for r in json.loads(done.stdout)["results"]}
    assert results[provider[0], "CPU"]["available"]
    assert not results["qnn", "NPU"]["available"]
    assert all("tapetum.Attention" in r["classification"]["supported"] for r in results.values())
