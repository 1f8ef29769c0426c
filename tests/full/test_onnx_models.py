"""Whole ONNX models against ONNX Runtime, in both directions, and arrays against NumPy."""

import subprocess
import zipfile

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
QUANTISED = "onnx/model_quantized.onnx"
UINT8 = onnx.TensorProto.UINT8
SIZES = [(1, 1), (1, 12), (3, 37), (2, 128)]


@pytest.fixture
def run(tapetum, tmp_path):
    def run(model, inputs, save=np.savez):
        save(tmp_path / "in.npz", **inputs)
        out = tmp_path / "out.npz"
        tapetum("run", model, "--input-data", tmp_path / "in.npz", "-o", out, "--overwrite")
        with np.load(out) as arrays:
            return dict(arrays)

    return run


def save_model(text, path):
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def tokens(batch, length):
    """Random words; each sentence after the first is padded a little more."""
    ids = np.random.default_rng(length).integers(1000, 30000, (batch, length))
    mask = np.arange(length) < (length - 3 * np.arange(batch))[:, None]
    return {
        "input_ids": ids * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros_like(ids),
    }


def least_cosine(ours, theirs):
    norms = np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1)
    return ((ours * theirs).sum(-1) / norms).min()


def both_answers(run, file, size):
    inputs = tokens(*size)
    (theirs,) = ort.InferenceSession(hf_hub_download(MINILM, file)).run(None, inputs)
    ours = run(f"{MINILM}/{file}", inputs)["last_hidden_state"]
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return ours, theirs


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_minilm_agrees(run, capsys, size):
    ours, theirs = both_answers(run, "onnx/model.onnx", size)
    with capsys.disabled():
        print(f"\nMiniLM {size}: differs by at most {np.abs(ours - theirs).max():.1e}")
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_quantised_minilm_agrees_to_within_its_own_error(run, capsys, size):
    # A last-bit difference flips a rounding, which later layers amplify, so the end results of two
    # right engines differ. The next test removes that effect and is strict.
    ours, theirs = both_answers(run, QUANTISED, size)
    session = ort.InferenceSession(hf_hub_download(MINILM, "onnx/model.onnx"))
    (exact,) = session.run(None, tokens(*size))
    gap, noise = np.linalg.norm(ours - theirs), np.linalg.norm(exact - theirs)
    with capsys.disabled():
        print(
            f"\nQuantised MiniLM {size}: least cosine {least_cosine(ours, theirs):.6f},"
            f" {gap / noise:.3f} of the quantisation error"
        )
    assert gap < noise


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_quantised_minilm_agrees_given_the_same_roundings(run, tmp_path, capsys, size):
    model = onnx.load(hf_hub_download(MINILM, QUANTISED))
    graph, inputs = model.graph, tokens(*size)
    quantisers = [node for node in graph.node if node.op_type == "DynamicQuantizeLinear"]
    codes = [node.output[0] for node in quantisers]
    assert codes
    for name in codes:
        graph.output.append(onnx.helper.make_tensor_value_info(name, UINT8, None))
    theirs, *their_codes = ort.InferenceSession(model.SerializeToString()).run(None, inputs)

    # Each product now reads ONNX Runtime's codes, while ours only come out to be compared.
    for node, output, given in zip(quantisers, graph.output[1:], their_codes, strict=True):
        inputs[output.name] = given
        graph.input.append(onnx.helper.make_tensor_value_info(output.name, UINT8, given.shape))
        node.output[0] = output.name = f"our {output.name}"
    onnx.save(model, tmp_path / "cut.onnx")
    ours = run(tmp_path / "cut.onnx", inputs)

    steps = np.concatenate([(ours[f"our {n}"].astype(int) - inputs[n]).ravel() for n in codes])
    with capsys.disabled():
        print(
            f"\nQuantised MiniLM {size}, same roundings: differs by at most"
            f" {np.abs(ours['last_hidden_state'] - theirs).max():.1e};"
            f" {np.count_nonzero(steps)} of {steps.size} codes round the other way"
        )
    np.testing.assert_allclose(ours["last_hidden_state"], theirs, atol=1e-4, rtol=0)
    assert np.abs(steps).max() <= 1
    assert np.count_nonzero(steps) <= 1e-3 * steps.size


@pytest.mark.parametrize(
    ("form", "tolerance"), [("plain", 1e-5), ("sidecar", 1e-5), ("fp16", 5e-3)]
)
def test_written_files_agree_in_onnx_runtime(build_dir, run, tmp_path, form, tolerance):
    subprocess.run([build_dir / "src/formats/write_onnx_samples", tmp_path / "all"], check=True)
    paths = sorted((tmp_path / "all").glob(f"*/{form}.onnx"))
    assert len(paths) > 10
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        inputs = dict(np.load(path.parent / "arrays.npz"))
        expected = inputs.pop("expected")
        (theirs,) = ort.InferenceSession(path).run(None, inputs)
        for answer in (theirs, run(path, inputs)["y0"]):
            np.testing.assert_allclose(answer, expected, tolerance, tolerance, err_msg=str(path))


OLDER_FORMS = {
    "softmax": (11, "y = Softmax<axis=2>(x)"),
    "log_softmax": (11, "y = LogSoftmax(x)"),
    "split": (11, "a, y = Split<axis=1, split=[1, 3]>(x)"),
    "reduce": (11, "y = ReduceSum<axes=[0, -1], keepdims=0>(x)"),
    "clip": (9, "y = Clip<min=-0.5>(x)"),
    "pad": (9, "y = Pad<pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0>(x)"),
    "slice": (9, "y = Slice<starts=[1], ends=[-1], axes=[3]>(x)"),
    "top_k": (9, "y, i = TopK<k=2>(x)"),
    "upsample": (7, 'y = Upsample<mode="linear", scales=[1.0, 1.0, 2.0, 1.5]>(x)'),
    "resize": (10, "s = Constant<value=float[4] {1, 1, 2, 3}>() y = Resize(x, s)"),
    "empty_roi": (
        11,
        "e = Constant<value=float[0] {}>() s = Constant<value=int64[4] {2, 4, 5, 4}>()"
        ' y = Resize<mode="cubic">(x, e, e, s)',
    ),
    "grid_sample": (
        16,
        "g = Transpose<perm=[0, 2, 3, 1]>(x) a, b = Split<axis=3>(g)"
        ' y = GridSample<mode="bicubic">(x, a)',
    ),
    "squeeze": (13, "m = ReduceMax<axes=[1]>(x) s = Squeeze(m) y = Transpose(s)"),
}


@pytest.mark.parametrize("form", OLDER_FORMS)
def test_older_opsets_agree(run, tmp_path, form):
    opset, nodes = OLDER_FORMS[form]
    header = f'<ir_version: 7, opset_import: ["": {opset}]>'
    text = f"{header} g (float[n, 4, h, 6] x) => (float[] y) {{ {nodes} }}"
    path = save_model(text, tmp_path / "model.onnx")
    inputs = {"x": np.random.default_rng(0).standard_normal((2, 4, 3, 6), np.float32)}
    (theirs,) = ort.InferenceSession(path).run(None, inputs)
    np.testing.assert_allclose(run(path, inputs)["y"], theirs, 1e-5, 1e-5, strict=True)


def save_as_zip64(path, **arrays):
    """As NumPy saves arrays over 4 GiB, without needing one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 16)
        np.savez(path, **arrays)
    assert b"PK\x06\x06" in path.read_bytes()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, save_as_zip64])
def test_arrays_survive_as_numpy_saves_them(run, tmp_path, save):
    block = np.arange(24).reshape(2, 3, 4)
    arrays = {
        "float": np.asfortranarray(block.astype(">f4")),
        "float16": block.astype(np.float16).T,
        "double": np.float64(1 / 3),
        "int64": -block.astype(">i8"),
        "uint8": np.zeros((0, 2), np.uint8),
        "bool": block % 3 == 0,
    }
    inputs = ", ".join(f"{name}[] x_{name}" for name in arrays)
    nodes = " ".join(f"y_{name} = Identity(x_{name})" for name in arrays)
    text = f"g ({inputs}) => ({inputs.replace('x_', 'y_')}) {{ {nodes} }}"
    path = save_model('<ir_version: 8, opset_import: ["": 17]>' + text, tmp_path / "model.onnx")
    outputs = run(path, {f"x_{name}": array for name, array in arrays.items()}, save)
    for name, array in arrays.items():
        native = np.asarray(array, array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(outputs[f"y_{name}"], native, strict=True)
