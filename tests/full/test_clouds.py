"""Clouds are read as other readers read them, and they read what Tapetum writes."""

import json
import struct
import subprocess

import numpy as np
import plyfile
import pypcd4
import pytest

XYZI = ("x", "y", "z", "intensity")


@pytest.fixture(scope="module")
def model(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniatures")
    subprocess.run([build_dir / "src/server/write_miniatures", folder], check=True)
    return folder / "ptv3"


@pytest.fixture
def points_of(tapetum, model, tmp_path):
    def read(path, *flags):
        out = tmp_path / "read.npz"
        tapetum(
            "lidar",
            path,
            "-m",
            model,
            "--no-detection",
            "--min-voxels",
            0,
            "-o",
            out,
            "--overwrite",
            *flags,
        )
        return np.load(out)["points"]

    return read


def columns_of(records):
    names = records.dtype.names
    return np.stack(
        [records[name] if name in names else np.zeros(len(records)) for name in XYZI], 1
    ).astype(np.float32)


def read_outside(path):
    if path.suffix == ".pcd":
        return columns_of(pypcd4.PointCloud.from_path(path).pc_data)
    if path.suffix == ".bin":
        return np.fromfile(path, np.float32).reshape(-1, 5 if ".pcd" in path.suffixes else 4)[:, :4]
    # The message's layout is known: its 64,000 records of 26 bytes follow their length.
    message = path.read_bytes()
    start = message.rindex(struct.pack("<I", 64000 * 26), 0, 400) + 4
    record = np.dtype({"names": XYZI, "formats": ["<f4"] * 4, "itemsize": 26})
    return columns_of(np.frombuffer(message, record, 64000, start))


def test_every_real_cloud(points_of, shared_data):
    paths = [
        path
        for path in (shared_data / "lidar").iterdir()
        if path.suffix in (".pcd", ".bin", ".cdr")
    ]
    assert len(paths) >= 10
    for path in paths:
        np.testing.assert_array_equal(points_of(path), read_outside(path), path.name)


@pytest.fixture
def records():
    kinds = [("ring", "u2"), ("z", "f8"), ("intensity", "u1"), ("x", "f4"), ("y", "i2")]
    made = np.zeros(300, kinds)
    for name in made.dtype.names:
        made[name] = np.random.default_rng(len(name) + ord(name[0])).integers(0, 40, 300) / 4
    return made


def test_files_from_other_writers(points_of, records, tmp_path):
    names = records.dtype.names
    cloud = pypcd4.PointCloud.from_points(
        [records[name] for name in names], names, [records.dtype[name].type for name in names]
    )
    folder = tmp_path / "files"
    folder.mkdir()
    for encoding in ("ascii", "binary", "binary_compressed"):
        cloud.save(folder / f"{encoding}.pcd", pypcd4.Encoding(encoding))
    vertices = [plyfile.PlyElement.describe(records, "vertex")]
    plyfile.PlyData(vertices, text=True).write(folder / "text.ply")
    plyfile.PlyData(vertices, byte_order=">").write(folder / "big.ply")
    np.save(folder / "records.npy", records.astype(np.dtype(records.dtype.descr, align=True)))
    np.save(folder / "rows.npy", np.asfortranarray(columns_of(records), np.float64))
    np.savez_compressed(folder / "records.npz", points=records, other=np.zeros(2))
    np.savez(folder / "columns.npz", **{name: records[name] for name in names})
    for path in folder.iterdir():
        np.testing.assert_array_equal(points_of(path), columns_of(records), path.name)


def test_other_readers_read_the_labelled_clouds(tapetum, model, records, tmp_path):
    np.save(tmp_path / "in.npy", records)
    outputs = [word for name in ("out.pcd", "out.ply") for word in ("-o", tmp_path / name)]
    done = tapetum("lidar", tmp_path / "in.npy", "-m", model, "--min-voxels", 0, "--json", *outputs)
    result = json.loads(done.stdout)
    pcd = pypcd4.PointCloud.from_path(tmp_path / "out.pcd").pc_data
    ply = plyfile.PlyData.read(tmp_path / "out.ply")["vertex"].data
    for written in (pcd, ply):
        np.testing.assert_array_equal(columns_of(written), columns_of(records))
        assert written["label"].tolist() == result["label_ids"]
        np.testing.assert_array_equal(written["score"], np.float32(result["scores"]))
    assert (pcd["rgba"] >> 16 & 255 == ply["red"]).all()


def test_a_damaged_file_or_a_bad_knob_is_refused_before_the_model_is_sought(tapetum, tmp_path):
    (tmp_path / "cut.pcd").write_text("FIELDS x y z\nPOINTS 5\nDATA binary\n")
    for flags, words in [
        ((), "cut.pcd"),
        (("--score-threshold", 2), "score_threshold"),
        (("--pose", "1,2"), "--pose"),
    ]:
        done = tapetum(
            "lidar", tmp_path / "cut.pcd", "-m", tmp_path / "absent", *flags, check=False
        )
        assert done.returncode == 2 and words in done.stderr
