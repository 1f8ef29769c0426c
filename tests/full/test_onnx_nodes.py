"""ONNX's own node tests, through the reader and a session, for every operator that we claim."""

import json
import re
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

ELEMENT_TYPES = {
    getattr(TensorProto, name)
    for name in (
        *("BOOL", "BFLOAT16", "FLOAT16", "FLOAT", "DOUBLE"),
        *("INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"),
    )
}
# What ONNX's runner allows a bfloat16 output, whatever the case says: two units in the last place.
BFLOAT16_RTOL = 2**-6

# Cases whose expected numbers we dispute. For these the test shows that ONNX Runtime misses them
# too, and then holds us to its numbers.
DISPUTED = re.compile(
    # Expanded into Log(ReduceSum(Exp)), where the sum rounds to one before the logarithm sees it.
    r"logsoftmax_small_log_probability_float(32|64)_.*_expanded(_ver18)?$"
    # Counts what ceil_mode adds past the padding, which PyTorch does not.
    r"|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Some cases overflow on purpose.
    CASES = collect_testcases()


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def nodes_of(case):
    return [node for graph in graphs_in(case.model.graph) for node in graph.node]


def operators_of(case):
    return {".".join(filter(None, [node.domain, node.op_type])) for node in nodes_of(case)}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def unclaimed_types(case):
    graph = case.model.graph
    kinds = set()
    numbers = {tensor.data_type for tensor in graph.initializer}
    for port in [*graph.input, *graph.output]:
        if port.type.HasField("tensor_type"):
            numbers.add(port.type.tensor_type.elem_type)
        else:
            kinds.add(port.type.WhichOneof("value").removesuffix("_type"))
    return kinds | {TensorProto.DataType.Name(number).lower() for number in numbers - ELEMENT_TYPES}


def trains(case):
    """Dropout with a ratio of zero does nothing, so it counts as inference in either mode."""
    names = [port.name for port in case.model.graph.input]
    given = dict(zip(names, case.data_sets[0][0], strict=True))
    for node in nodes_of(case):
        if any(item.name == "training_mode" and item.i for item in node.attribute):
            return True
        if node.op_type == "Dropout" and len(node.input) == 3:
            return all(given[name] for name in node.input[1:])
    return False


def reason_to_leave_out(case, claimed):
    if missing := operators_of(case) - claimed:
        return f"we do not claim the operator {', '.join(sorted(missing))}"
    if types := unclaimed_types(case):
        return f"we do not claim the type {', '.join(sorted(types))}"
    return "we do not claim training mode" if trains(case) else None


@pytest.fixture(scope="module")
def claimed(tapetum):
    return set(json.loads(tapetum("sys", "--json").stdout)["operators"])


def assert_matches(actual, expected, case):
    rtol = case.rtol
    if expected.dtype.name == "bfloat16":
        assert actual.dtype == np.dtype("V2")
        actual = actual.view(expected.dtype).astype(np.float32)
        expected = expected.astype(np.float32)
        rtol = max(rtol, BFLOAT16_RTOL)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=case.atol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def second_opinion(case, given, expected):
    outputs = onnxruntime.InferenceSession(case.model.SerializeToString()).run(None, given)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_matches(outputs[0], expected[0], case)
    return outputs


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name.removeprefix("test_"))
def test_node(case, claimed, tapetum, tmp_path):
    if reason := reason_to_leave_out(case, claimed):
        pytest.skip(reason)
    graph = case.model.graph
    model, given, result = (tmp_path / name for name in ("model.onnx", "in.npz", "out.npz"))
    onnx.save(case.model, model)
    for inputs, outputs in case.data_sets:
        ports = zip(graph.input, inputs, strict=True)
        arrays = {port.name: as_array(value) for port, value in ports}
        wanted = second_opinion(case, arrays, outputs) if DISPUTED.search(case.name) else outputs
        np.savez(given, **arrays)
        tapetum("run", model, "--input-data", given, "-o", result)
        with np.load(result) as actual:
            for port, expected in zip(graph.output, wanted, strict=True):
                assert_matches(actual[port.name], as_array(expected), case)


def test_every_claimed_operator_has_a_case_that_runs(claimed):
    covered = set()
    exercised = set()
    for case in CASES:
        covered |= operators_of(case)
        if not reason_to_leave_out(case, claimed):
            exercised |= operators_of(case)
    assert exercised
    assert exercised == claimed & covered
