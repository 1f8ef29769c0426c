"""PTv3 and its clouds."""

import base64
import json
import pickle
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from tapetum import InputError, PointCloud, PTv3, TapetumWarning, render_bev


@pytest.fixture(scope="module")
def folder(miniature):
    return miniature.parent / "ptv3"


@pytest.fixture(scope="module")
def model(folder):
    return PTv3.from_pretrained(folder)


@pytest.fixture
def rows():
    return np.float32(np.random.default_rng(0).uniform([-18, -9, -1, 0], [9, 9, 2, 255], (400, 4)))


class Table:
    """Like a data frame: as an array, its columns lose their names."""

    def __init__(self, by_name):
        self.by_name, self.columns = by_name, list(by_name)

    def __getitem__(self, name):
        return self.by_name[name]

    def __array__(self, dtype=None, copy=None):
        return np.stack(list(self.by_name.values()), 1)


def test_every_form_of_a_cloud_gives_the_same(model, rows, tmp_path):
    expected = model(rows, min_voxels=0).scores
    rows.tofile(tmp_path / "scan.bin")
    records = rows.view([(name, "f4") for name in ("x", "y", "z", "intensity")])
    fields = [
        SimpleNamespace(name=name, offset=4 * i, datatype=7)
        for i, name in enumerate(records.dtype.names)
    ]
    layout = {"point_step": 16, "width": 200, "height": 2, "row_step": 3200, "is_bigendian": True}
    swapped = rows.byteswap().tobytes()
    columns = {name: records[name].ravel() for name in ("intensity", "x", "y", "z")}
    np.savez(tmp_path / "scan.npz", points=rows)
    for points, options in [
        (tmp_path / "scan.bin", {}),
        (rows.tobytes(), {"fmt": "bin"}),
        (rows.astype(np.float64)[:, ::-1], {"fields": "intensity,z,y,x"}),
        (np.pad(rows, ((0, 0), (0, 3))).tolist(), {}),
        (records, {}),
        (columns | {"normal": rows[:, :3]}, {"pose": (0, 0, 0)}),
        (Table(columns), {"sweeps": None}),
        (np.load(tmp_path / "scan.npz"), {}),
        ({"data": base64.b64encode(rows).decode(), "fmt": "bin"}, {}),
        (SimpleNamespace(data=swapped, fields=fields, **layout), {}),
        (PointCloud.from_buffer(swapped, fields, **layout), {}),
        (PointCloud(PointCloud(rows)), {"pose": np.eye(4)}),
    ]:
        np.testing.assert_array_equal(model(points, min_voxels=0, **options).scores, expected)


def test_the_result_is_the_commands_and_pickles(model, folder, rows, tmp_path, native_command):
    np.save(tmp_path / "scan.npy", rows)
    out = pickle.loads(pickle.dumps(model(tmp_path / "scan.npy", min_voxels=0, score_threshold=0)))
    flags = ["--min-voxels", "0", "--score-threshold", "0", "--json"]
    flags += [
        word for kind in ("png", "pcd", "npz") for word in ("-o", tmp_path / f"theirs.{kind}")
    ]
    command = [native_command, "lidar", tmp_path / "scan.npy", "-m", folder, *flags]
    theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    unrepeatable = {"source": None, "timing_ms": None}
    assert out.to_dict() | unrepeatable == theirs | unrepeatable
    assert out.class_counts() == theirs["class_counts"]
    assert out.detections.boxes.shape == (len(theirs["detections"]), 7) != (0, 7)
    for kind in ("pcd", "npz", "json"):
        out.save(tmp_path / f"ours.{kind}")
    assert (tmp_path / "ours.pcd").read_bytes() == (tmp_path / "theirs.pcd").read_bytes()
    np.testing.assert_equal(
        dict(np.load(tmp_path / "ours.npz")), dict(np.load(tmp_path / "theirs.npz"))
    )
    assert json.loads((tmp_path / "ours.json").read_text()) == out.to_dict()
    assert render_bev(out, size=200).shape == (200, 200, 3)


def test_variants(folder, rows, monkeypatch):
    monkeypatch.setenv("PTV3_WEIGHTS_DIR", str(folder))
    monkeypatch.setenv("PTV3_VARIANT", "seg")
    with PTv3.from_pretrained() as labeller, PTv3.from_pretrained(variant="seg_det") as both:
        assert (labeller.info["variant"], both.info["variant"]) == ("seg", "seg_det")
        assert labeller(rows, min_voxels=0).detections is None
        assert both(rows, min_voxels=0, run_detection=False).detections is None
        assert len(both(rows).detections) == 0
    with pytest.raises(InputError, match="variant"):
        PTv3.from_pretrained(variant="det")


def test_sparse_clouds_and_missing_intensity(model, rows):
    assert "min_voxels" in model(rows).meta["rejected"]
    assert json.dumps(model([]).to_dict(), allow_nan=False)
    with pytest.warns(TapetumWarning, match="no intensity"):
        assert len(model(rows[:, :3], min_voxels=0)) == len(rows)


@pytest.mark.parametrize(
    "knob",
    [
        {"score_threshold": float("nan")},
        {"min_voxels": -1},
        {"reconstruction": object()},
        {"sweeps": []},
        {"stream": "a"},
        {"fmt": "pcd"},
        {"fields": ["x"]},
    ],
)
def test_a_bad_knob_is_named(model, rows, knob):
    with pytest.raises(InputError, match=next(iter(knob))):
        model(rows, **knob)


def test_what_is_no_cloud(model, rows):
    uneven = {"x": [1, 2], "y": [1], "z": [1, 2]}
    for points in (rows.T, rows[0], None, b"hello", {"data": "x"}, uneven, "absent.pcd"):
        with pytest.raises(InputError):
            model(points)
