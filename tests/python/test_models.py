"""Loading, closing, and sessions."""

import copy
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from mock_hub import COMMIT, serving
from places import run

from tapetum import (
    ClosedError,
    InferenceError,
    InputError,
    ModelError,
    Sam,
    Session,
    TapetumWarning,
)


@pytest.fixture
def hub(miniature, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in miniature.iterdir()}
    with serving(files, tmp_path) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, str(value or ""))
        yield server


def test_weights_come_from_the_argument_the_variable_the_folder_and_the_hub(
    miniature, hub, tmp_path, monkeypatch, capsys
):
    def source(*arguments, **options):
        return Sam.from_pretrained(*arguments, **options).info["weights"]

    named, variable = (shutil.copytree(miniature, tmp_path / name) for name in "ab")
    monkeypatch.setenv("SAM_WEIGHTS_DIR", str(variable))
    assert source("org/name", weights_dir=named)["path"] == str(named)
    assert source(miniature)["path"] == str(variable)
    with pytest.raises(ModelError, match="weights_dir 'org/name' is not a folder"):
        source(weights_dir="org/name")
    monkeypatch.delenv("SAM_WEIGHTS_DIR")
    assert source(miniature) == {"repo": None, "revision": None, "path": str(miniature)}
    assert (hub.requests, capsys.readouterr().err) == ([], "")

    fetched = source("org/name")
    assert (fetched["repo"], fetched["revision"]) == ("org/name", COMMIT)
    assert Path(fetched["path"], "model.safetensors").is_file()
    assert "100% of" in capsys.readouterr().err
    hub.shutdown()
    hub.server_close()
    assert source("org/name", offline=True) == fetched
    with pytest.warns(TapetumWarning, match="using cached files") as caught:
        assert source("org/name") == fetched
    assert caught[0].filename == __file__


def test_ctrl_c_in_the_progress_display_stops_a_download(hub, monkeypatch):
    def interrupt(text):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tapetum._loading.Reporter.show", staticmethod(interrupt))
        Sam.from_pretrained("org/name")
    assert Sam.from_pretrained("org/name").info["revision"] == COMMIT


def test_graphs_can_be_named_by_role(miniature, native_command, pixels, tmp_path):
    run(native_command, "build", "-m", miniature, "-o", tmp_path)
    graphs = {role: tmp_path / f"{role}_model.onnx" for role in ("image-encoder", "prompt-decoder")}
    exported = Sam.from_pretrained(graphs=graphs, precision="fp32")
    assert exported.info["model_path"] == {role: str(path) for role, path in graphs.items()}
    expected = Sam.from_pretrained(miniature, precision="fp32")(pixels, points=[9, 9])
    assert exported(pixels, points=[9, 9]).scores == pytest.approx(expected.scores, abs=1e-4)


def test_a_model_is_warm_unless_asked_otherwise(miniature, sam):
    assert sam.info["warm_variants"] == ["default"]
    cold = Sam.from_pretrained(miniature, warmup_variants="none", precision="accurate", threads=1)
    assert [cold.info[key] for key in ("warmup_ms", "precision", "threads")] == [None, "fp32", 1]
    cold.warmup()
    warm = cold.info
    cold.warmup()
    assert warm["warmup_ms"] > 0 and cold.info == warm


def test_asking_for_a_card_gives_the_cpu_and_a_warning(miniature):
    with pytest.warns(TapetumWarning, match="no Tenstorrent card"):
        assert Sam.from_pretrained(miniature, device_id=0).info["device"] == "cpu"


def test_a_closed_model_raises_and_its_results_live_on(miniature, pixels):
    with Sam.from_pretrained(miniature, precision="fp32") as sam:
        view = sam.embed(pixels)
        out = view(points=[5, 5])
        assert repr(view) == f"<EmbeddedImage 40x30 of <Sam '{miniature}', fp32, cpu>>"
        with pytest.raises(TypeError, match="load it in each process"):
            copy.deepcopy(sam)
    sam.close()
    assert sam.closed and repr(sam).endswith(", closed>")
    uses = [sam.warmup, sam.__enter__, lambda: sam.info, lambda: sam.embed(pixels)]
    for use in [*uses, lambda: sam(pixels, points=[5, 5]), lambda: view(points=[5, 5])]:
        with pytest.raises(ClosedError, match="this Sam is closed"):
            use()
    assert out.to_coco()[0]["area"] == out.masks.sum()
    with pytest.raises(TypeError, match=r"Sam\.from_pretrained"):
        Sam(miniature)


def resident_mib():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def test_closing_frees_a_model_that_a_traceback_still_holds(write_graph):
    path = write_graph("g (float[1, 2304] x) => (float[1, 2304] y) { y = MatMul(x, w) }")
    model = onnx.load(path)
    weights = np.ones((2304, 2304), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    kept, before = [], resident_mib()
    for _ in range(10):
        with Session.from_pretrained(path) as session, pytest.raises(InputError) as raised:
            session.run({"x": [1]})
        kept.append((session, raised))
    # Each model holds 20 MiB.
    assert resident_mib() - before < 60


def test_calls_leave_no_memory_behind(miniature):
    def use(cycles):
        for _ in range(cycles):
            with Sam.from_pretrained(miniature) as sam:
                for _ in range(10):
                    sam(np.zeros((600, 800, 3), np.uint8), boxes=[[1, 1, 9, 9]] * 2).plot()
        return resident_mib()

    # One leaked image, mask or picture for each call would come to 100 MiB.
    before = use(2)
    assert use(20) - before < 20


TWO_BY_TWO = """g (float[n, 2] x, int64[k] picks) => (float[k, 2] y, float[n, 2] same, float[2] w)
  <float[2] w = {1, 2}> { scaled = Mul(x, w)  y = Gather(scaled, picks)  same = Identity(x) }"""


def test_a_session_runs_by_name(write_graph):
    x = np.arange(12, dtype=np.float32).reshape(2, 6).T[::2]
    with Session(write_graph(TWO_BY_TWO)) as session:
        assert session.info["inputs"][0] == {"name": "x", "dtype": "float32", "shape": ["n", 2]}
        first = session.run({"picks": [2, 0], "x": x})
        assert list(first) == ["y", "same", "w"] and not first["y"].flags.owndata
        first["w"][:] = 0
        second = session.run({"x": first["same"].astype(">f4"), "picks": np.array([1])})
        assert session.run({"x": x, "picks": []})["y"].shape == (0, 2)
    assert np.array_equal(first["y"], x[[2, 0]] * [1, 2])
    assert np.array_equal(second["y"], x[[1]] * [1, 2])
    with pytest.raises(ClosedError):
        session.run({})


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("kind", ["bool", *INTEGERS, "float16", "double"])
def test_a_session_keeps_each_type(write_graph, kind):
    ports = f"({kind}[2] x, {kind} s) => ({kind}[2] y, {kind} t)"
    graph = write_graph(f"g {ports} {{ y = Identity(x) t = Identity(s) }}")
    session = Session.from_pretrained(graph)
    assert session.info["warm_variants"] == ["default"]
    x = np.array([1, 0], kind)
    y, t = session.run({"x": x, "s": x[0]}).values()
    assert (y.dtype, y.tolist(), t.shape, t.item()) == (x.dtype, [1, 0], (), 1)
    assert not np.shares_memory(x, y)


def test_outputs_never_share_memory(write_graph):
    text = "g (float[2] x) => (float[2] a, float[2] b) { a = Relu(x) b = Identity(a) }"
    a, b = Session(write_graph(text)).run({"x": [-1, 2]}).values()
    a *= 2
    assert (a.tolist(), b.tolist()) == ([0, 4], [0, 2])


def test_bfloat16_travels_as_float32(write_graph):
    session = Session(write_graph("g (bfloat16[1] x) => (bfloat16[1] y) { y = Identity(x) }"))
    assert session.run({"x": np.float32([1.5001])})["y"].tolist() == [1.5]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([1], "inputs must be a dict"),
        ({0: 1}, "each name in inputs"),
        ({"x": [[1, 2]]}, "'inputs' lacks 'picks'"),
        ({"x": [[1, 2]], "picks": [0], "z": 1}, "'inputs' has 'z' to spare"),
        ({"x": np.ones((1, 2)), "picks": [0]}, "input 'x' must be float32.*float64"),
        ({"x": [[1, 2, 3]], "picks": [0]}, r"input 'x' must be float32\[n, 2\]"),
        ({"x": "text", "picks": [0]}, r"inputs\['x'\] must be an array of numbers"),
        ({"x": [[1, 2]], "picks": [0.5]}, r"inputs\['picks'\] must be numbers that int64"),
    ],
)
def test_a_bad_input_is_named(write_graph, inputs, words):
    with pytest.raises(InputError, match=words):
        Session(write_graph(TWO_BY_TWO)).run(inputs)


def test_each_failure_has_its_own_class(write_graph, tmp_path):
    with pytest.raises(InferenceError):
        Session(write_graph(TWO_BY_TWO)).run({"x": [[1, 2]], "picks": [5]})
    with pytest.raises(ModelError, match=r"absent\.onnx"):
        Session(tmp_path / "absent.onnx")
    with pytest.raises(InputError, match="model_id"):
        Session.from_pretrained()
