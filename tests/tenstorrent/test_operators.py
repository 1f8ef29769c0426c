"""Each lowering, against our CPU on the goldens and against real TT-NN's rules on the mock."""

import subprocess

import numpy as np
import onnx
import pytest
from modes import analyze, on_goldens, on_the_mock

from tapetum import InferenceError, Session

# Of the largest element. A dozen roundings to bf16, each within 2^-9, stay far below it, and one
# misplaced element is far above.
TOLERANCE = {"accurate": 0.02, "bf16": 0.03, "int8": 0.06}

# Each case's `x` comes from a product, so that what follows is the card's to do.
PREAMBLE = """<ir_version: 9, opset_import: ["" : 20]>
g (float[2, 6, 10, 40] given, int64[7] picks) => (float y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3},
 int64[1] last = {-1}, int64[1] far = {99}, float half = {0.5}, float twice = {2}>
{ x = MatMul(given, matrix)
"""
CASES = {
    "unary": "a = Tanh(x) b = Sigmoid(a) c = Log(b) d = Abs(c) e = Sqrt(d) f = Neg(e) y = Exp(f)",
    "waves": "a = Sin(x) b = Cos(a) c = Reciprocal(b) d = Pow(c, twice) y = Erf(d)",
    "activations": 'a = Gelu(x) b = Add(a, x) c = Relu(b) y = Gelu<approximate="tanh">(c)',
    "numbers": "a = Mul(half, x) b = Sub(half, a) c = Div(b, twice) y = Clip(c, , half)",
    "broadcast": "a = ReduceMean(x, one) b = ReduceMax(x, last) c = Sub(a, b) y = Max(c, x)",
    "sums": "a = ReduceSum<keepdims=0>(x, two) y = ReduceMin(a, zero)",
    "choice": "a = Relu(x) b = Equal(a, x) c = Not(b) d = Mul(x, half) y = Where(c, d, x)",
    "softmax": "a = Softmax(x) y = Softmax<axis=1>(a)",
    "norm": "y = LayerNormalization(x, row, row)",
    "transposes": (
        "a = Transpose<perm=[0,3,1,2]>(x) b = Softmax(a) y = Transpose<perm=[2,1,0,3]>(b)"
    ),
    "slices": (
        "a = Slice(x, one, far, two, two) "
        "b = Slice(a, three, last, three) y = Slice(b, last, far, one)"
    ),
    "split": (
        "a, b = Split<axis=2, num_outputs=2>(x) c = Concat<axis=3>(b, a) y = Concat<axis=0>(c, c)"
    ),
    "pad": "s = Constant<value_ints=[0,1,0,2,1,0,3,1]>() y = Pad(x, s, half)",
    "tile": "s = Constant<value_ints=[2,1,3,2]>() y = Tile(x, s)",
    "gather": "a = Gather<axis=2>(x, picks) y = Gather<axis=1>(a, last)",
    "reorder": "i = Constant<value_ints=[1,0,2,-1]>() y = Gather<axis=3>(x, i)",
    "matmul": (
        "a = Transpose<perm=[0,1,3,2]>(x) b = MatMul(x, a) "
        "c = Slice(x, zero, one, zero) y = MatMul(b, c)"
    ),
    "nearest": 's = Constant<value_floats=[1.0,2.0,3.0,1.0]>() y = Resize<mode="nearest">(x, , s)',
    "bilinear": 's = Constant<value_floats=[1.0,1.0,1.5,0.6]>() y = Resize<mode="linear">(x, , s)',
    "convolution": "a = Conv<pads=[1,0,2,1], strides=[1,2]>(x, filters) y = Relu(a)",
    "pooling": "y = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(x)",
}
DECLINED = {
    "between_plans": "a = CumSum(x, one) b = MatMul(a, matrix) y = Add(b, x)",
    "data_dependent": (
        "a, b = TopK(x, two) c = NonZero(b) d = Cast<to=1>(c) e = Shape(d) "
        "f = Cast<to=1>(e) g = ReduceMin(f) y = Mul(a, g)"
    ),
}


@pytest.fixture
def case(tmp_path):
    def write(body):
        random = np.random.default_rng(0)
        model = onnx.parser.parse_model(f"{PREAMBLE}{body} }}")
        model.graph.output[0].type.tensor_type.ClearField("shape")
        for name, shape in {"matrix": (40, 40), "row": (40,), "filters": (5, 6, 3, 2)}.items():
            weight = random.normal(size=shape).astype(np.float32) / 6
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
        onnx.save(model, tmp_path / "graph.onnx")
        given = random.normal(size=(2, 6, 10, 40)).astype(np.float32)
        return tmp_path / "graph.onnx", {
            "given": given,
            "picks": np.array([3, -1, 0, 9, 3, -10, 4]),
        }

    return write


def check(path, inputs):
    (expected,) = Session(path, device="cpu").run(inputs).values()
    for precision, tolerance in TOLERANCE.items():
        with on_goldens() as golden:
            session = Session(path, device="tenstorrent", precision=precision)
            # Called one by one, then captured and replayed.
            for _ in range(2):
                (actual,) = session.run(inputs).values()
                assert actual.shape == expected.shape
                assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()
            assert golden.counts["replays"] > 0
        with (
            on_the_mock() as p150,
            Session(path, device="tenstorrent", precision=precision) as session,
        ):
            session.run(inputs)
            with p150.compiling_nothing():
                session.run(inputs)


def left_to_the_host(path):
    return analyze(path)["classification"]["partial"]


@pytest.mark.parametrize("name", CASES)
def test_a_standard_operator(name, case):
    path, inputs = case(CASES[name])
    assert not left_to_the_host(path)
    check(path, inputs)


@pytest.mark.parametrize("name", DECLINED)
def test_what_is_declined_runs_on_the_host(name, case):
    path, inputs = case(DECLINED[name])
    assert left_to_the_host(path)
    check(path, inputs)


@pytest.fixture(scope="module")
def samples(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([build / "src/formats/write_onnx_samples", folder], check=True)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "linear",
        "conv",
        "cross_attention",
        "masked_attention",
        "attention_with_tables",
        "attention_in_windows",
    ],
)
def test_one_of_our_operators(name, samples):
    """They are written in standard ONNX, from which the compiler recovers what it can."""
    inputs = dict(np.load(samples / name / "arrays.npz"))
    del inputs["expected"]
    check(samples / name / "plain.onnx", inputs)


def test_an_index_out_of_range_is_refused(case, golden):
    path, inputs = case(CASES["gather"])
    with pytest.raises(InferenceError, match="index 10 is outside an axis of size 10"):
        Session(path, device="tenstorrent").run(inputs | {"picks": np.full(7, 10)})
