"""`inspect`, `lidar` and `surround` on bags, and what they write."""

import functools
import json
import os
import pty
import re
import signal
import subprocess
import sys

import bags
import numpy as np
import pytest
from bags import MS, T0
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from places import PACKAGE, ROOT, python, run, script, snippets
from scipy.spatial.transform import Rotation

from tapetum import PointCloud

DATA = ROOT.parent / "shared/data"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real scans and frames are not at hand"
)
ROWS = np.float32(np.random.default_rng(0).uniform([-18, -9, -3, 0], [9, 9, 0, 255], (400, 4)))
ROWS[:, 3] = ROWS[:, 3].round()
KIT, SENSOR = bags.pose(0.5, 0, 1.5, yaw=0.5), bags.pose(z=0.25, yaw=0.25)
STATIC = [
    ("/tf_static", T0, bags.static(("footprint", "base_link", bags.pose(z=9)))),
    ("/tf_static", T0, bags.static(("/kit", "top", SENSOR), ("base_link", "kit", KIT))),
]
POSE = "0.5,0,1.75,0,0,0.75"
# Autoware's concatenated cloud; and one that is big-endian, unaligned and out of order.
AUTOWARE = [
    *((axis, "<f4") for axis in "xyz"),
    ("intensity", "u1"),
    ("return_type", "u1"),
    ("channel", "<u2"),
]
ODD = [("ring", "u1"), ("intensity", ">u2"), ("z", ">f8"), ("y", ">f4"), ("x", ">f4")]


def tapetum(*arguments, **options):
    return python("-m", "tapetum", *arguments, **options)


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def scans(count, topic="/points", frame="top"):
    stamps = range(T0, T0 + count * 100 * MS, 100 * MS)
    return [(topic, stamp + MS, bags.cloud(stamp, ROWS, frame)) for stamp in stamps]


def messages(path):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        found = {}
        for _, channel, _, message in reader.iter_decoded_messages():
            found.setdefault(channel.topic, []).append(message)
    return found


def assert_same_labels(record, expected):
    assert record["num_points"] > 0
    for key in ("label_ids", "scores", "entropy", "classification", "filter_keep", "detections"):
        assert record[key] == expected[key], key


@pytest.fixture(scope="module")
def lidar(miniature):
    return ["lidar", "-m", miniature.parent / "ptv3", "--min-voxels", 0, "--score-threshold", 0]


@pytest.fixture(scope="module")
def surround(miniature):
    model = miniature.parent / "bevformer"
    return ["surround", "-m", model, "--score-threshold", 0, "--max-num", 20, "--precision", "fp32"]


@pytest.fixture
def cameras(tmp_path):
    """Four frames at 2 Hz, of which the third lacks an image."""
    entries = bags.calibration((160, 90))
    generator = np.random.default_rng(0)
    for index, stamp in enumerate(range(T0, T0 + 2000 * MS, 500 * MS)):
        entries.append(("/odom", stamp, bags.odometry(stamp, bags.pose(5 * index), (10, 0, 0))))
        for name, topic in list(bags.RIG["cameras"].items())[: 5 if index == 2 else 6]:
            pixels = generator.integers(0, 256, (90, 160, 3), np.uint8)
            entries.append((topic, stamp, bags.image(stamp, name, pixels, "bgr8")))
    (tmp_path / "rig.yaml").write_text(json.dumps(bags.RIG))
    return [bags.write(tmp_path / "cameras", entries), "--rig", tmp_path / "rig.yaml"]


def test_any_layout_gives_what_the_file_does_as_json_and_as_mcap(lidar, native_command, tmp_path):
    ROWS.tofile(tmp_path / "scan.bin")
    (expected,) = records(
        run(native_command, *lidar, tmp_path / "scan.bin", "--pose", POSE, "--json")
    )
    clouds = [
        ("/points", T0 + 7 + i * MS, bags.cloud(T0 + i * MS, ROWS, "top", layout))
        for i, layout in enumerate([None, AUTOWARE, ODD])
    ]
    bag = bags.write(tmp_path / "drive", STATIC + clouds)
    done = tapetum(*lidar, bag, "--json", "-o", "a.jsonl", "-o", "a.mcap", cwd=tmp_path)
    assert done.stderr == "" and (tmp_path / "a.jsonl").read_text() == done.stdout
    written = messages(tmp_path / "a.mcap")
    assert len(written["/tf_static"][0].transforms) == 3 and len(records(done)) == 3
    for i, record in enumerate(records(done)):
        assert_same_labels(record, expected)
        assert set(expected) <= set(record)
        assert (record["timestamp_ns"], record["log_time_ns"]) == (T0 + i * MS, T0 + 7 + i * MS)
        assert (record["frame_id"], record["sensor_frame_id"]) == ("base_link", "top")

        cloud = written["/tapetum/points"][i]
        assert (cloud.header.frame_id, cloud.header.stamp.nanosec) == ("base_link", i * MS)
        moved = np.c_[ROWS[:, :3], np.ones(400)] @ (KIT @ SENSOR).T
        np.testing.assert_allclose(PointCloud(cloud).points[:, :3], moved[:, :3], atol=1e-5)
        raw = np.frombuffer(cloud.data, "u1").reshape(400, cloud.point_step)
        offsets = {field.name: field.offset for field in cloud.fields}
        labels = raw[:, offsets["label"]]
        assert labels.tolist() == record["label_ids"]
        colours = raw[labels != 255, offsets["rgba"] :][:, 2::-1]
        assert colours.tolist() == [record["palette"][label] for label in labels if label != 255]
        clear, *markers = written["/tapetum/boxes"][i].markers
        assert clear.action == 3 and len(markers) == 2 * len(record["detections"]) > 0


def test_markers_are_the_boxes_in_base_link_and_a_dropped_frame_is_counted(
    surround, cameras, tmp_path
):
    done = tapetum(*surround, *cameras, "-o", tmp_path / "boxes.mcap")
    assert "3 frames at up to 2 Hz" in done.stdout and "skipped: 1 missing an image" in done.stdout
    assert "at 1.000 s is skipped: no image within 100 ms from CAM_BACK_RIGHT" in done.stderr
    plain = records(tapetum(*surround, *cameras, "--json", "--output-frame", "base_link"))
    assert [record["meta"]["stream"]["fresh"] for record in plain] == [True, False, False]
    for array, record in zip(
        messages(tmp_path / "boxes.mcap")["/tapetum/boxes"], plain, strict=True
    ):
        assert len(record["detections"]) == 20
        for cube, box in zip(array.markers[1::2], record["detections"], strict=True):
            place, turn, size = cube.pose.position, cube.pose.orientation, cube.scale
            np.testing.assert_allclose([place.x, place.y, place.z], box["center"], atol=1e-4)
            assert ([size.x, size.y, size.z], cube.ns) == (box["size"], box["class_name"])
            rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
            np.testing.assert_allclose(rotation, bags.pose(yaw=box["yaw"])[:3, :3], atol=1e-5)


def test_inspect(tmp_path):
    bag = bags.write(tmp_path / "drive", STATIC + scans(11), "sqlite3")
    (report,) = records(tapetum("inspect", bag, "--json"))
    assert report["topics"][0] == {
        "name": "/points",
        "type": "sensor_msgs/msg/PointCloud2",
        "messages": 11,
        "rate_hz": 10,
        "frame_id": "top",
        "use": "lidar",
    }
    assert report["static_frames"] == ["base_link", "footprint", "kit", "top"]
    text = tapetum("inspect", bag).stdout
    assert "lidar: ready, on '/points'" in text and "surround: it needs six" in text


def test_each_refusal_says_what_to_do_before_any_model_is_loaded(tmp_path, native_command):
    packets = [("/velodyne_packets", T0, ("velodyne_msgs/msg/VelodyneScan", b"\0\1\0\0"))]
    for name, entries in [
        ("packets", packets),
        ("packed", [("/points", T0, ("cloudini/msg/CompressedPointCloud2", b"\0\1\0\0"))]),
        ("adrift", scans(1)),
        ("astray", STATIC + scans(1, frame="left")),
        ("two", STATIC + scans(1) + scans(1, "/concatenated")),
    ]:
        bags.write(tmp_path / name, entries)
    for arguments, words in [
        ("lidar packets", "raw LiDAR packets on '/velodyne_packets'.*driver"),
        ("lidar packed", "holds 'cloudini/msg/CompressedPointCloud2'.*republish"),
        ("lidar adrift", "no /tf_static to join the frame 'top'.*--pose"),
        ("lidar astray", "does not join the frame 'left' to base_link.*--pose"),
        ("lidar two", "choose one with --topic: '/concatenated', '/points'"),
        ("lidar two --topic /nope", "no topic '/nope'; choose .* '/points'"),
        ("lidar two --topic points --start 5", "it lasts 0.001 s"),
        ("lidar two --topic points --rate -1", "rate must be from 0"),
        ("lidar two --topic points --end 0.0005 -o a.mcap", "no message between"),
        ("lidar two -o a.png", "must end in .jsonl, .mcap or .rrd"),
        ("lidar two -o two/two.mcap --overwrite", "is an input"),
        ("lidar scan.pcd --start 1", "not a recording"),
        ("surround two", "needs --rig: a YAML file"),
    ]:
        done = tapetum(*arguments.split(), "-m", "./absent", cwd=tmp_path, check=False)
        assert done.returncode == 2 and done.stderr.count("\n") == 1, done.stderr
        assert re.search(words, done.stderr), done.stderr
    assert len(list(tmp_path.iterdir())) == 5
    done = tapetum(
        "lidar", "adrift", "--pose", "0,0,0", "-m", "./absent", cwd=tmp_path, check=False
    )
    assert done.returncode == 3, done.stderr

    assert "`ros` extra" in run(native_command, "inspect", tmp_path / "two", check=False).stderr
    lacking = """
        import sys
        sys.modules["rosbags"] = None
        from tapetum.__main__ import main
        sys.exit(main())
    """
    done = script(lacking, "inspect", tmp_path / "two", check=False)
    assert done.returncode == 2 and "pip install 'tapetum[ros]'" in done.stderr


def test_a_bad_message_and_a_cut_cost_only_their_frames(lidar, tmp_path):
    entries = scans(4)
    kind, data = bags.serialised(entries[1][2])
    entries[1] = (*entries[1][:2], (kind, data[:-100]))
    file = bags.write(tmp_path / "drive", STATIC + entries) / "drive.mcap"
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(data[-500:])])
    done = tapetum(*lidar, file, "-o", tmp_path / "a.jsonl", check=False)
    assert done.returncode == 2 and "is cut off" in done.stderr and "1 unusable" in done.stderr
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    assert [json.loads(line)["timestamp_ns"] for line in lines] == [T0, T0 + 200 * MS]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_leaves_no_file(number, lidar, tmp_path):
    bag = bags.write(tmp_path / "drive", STATIC + scans(1000))
    ours, theirs = pty.openpty()
    command = map(str, [sys.executable, "-m", "tapetum", *lidar, bag, "-o", tmp_path / "a.mcap"])
    env = {**os.environ, "PYTHONPATH": str(PACKAGE), "TERM": "xterm"}
    # A shell's background jobs inherit an ignored SIGINT.
    heed = functools.partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(list(command), env=env, stderr=theirs, preexec_fn=heed) as process:
        os.close(theirs)
        shown = b""
        while b"] 2/1000 frames" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(number)
    os.close(ours)
    assert process.returncode == -number and list(tmp_path.iterdir()) == [bag]


def test_the_pages_snippet_and_rig(miniature, cameras, tmp_path):
    bags.write(tmp_path / "drive", STATIC + scans(1))
    env = {
        "PTV3_WEIGHTS_DIR": miniature.parent / "ptv3",
        "BEVFORMER_WEIGHTS_DIR": miniature.parent / "bevformer",
    }
    printed = script(snippets("docs/ros.md", "python")[0], env=env, cwd=tmp_path).stdout
    assert printed.count(str(T0)[:9]) == 4 and "'missing an image': 1" in printed


@needs_data
@pytest.mark.parametrize(
    "name", ["autoware_test.pcd", "nuscenes_lidar_top.pcd.bin", "cloudini_pointcloud2.cdr"]
)
def test_real_scans_give_what_their_files_do(name, lidar, native_command, tmp_path):
    scan = DATA / "lidar" / name
    (expected,) = records(run(native_command, *lidar, scan, "--pose", "0.6,0,2", "--json"))
    if scan.suffix == ".cdr":
        message = "sensor_msgs/msg/PointCloud2", scan.read_bytes()
        frame = bags.TYPES.deserialize_cdr(*message[::-1]).header.frame_id
    else:
        message, frame = bags.cloud(T0, PointCloud(scan).points, "top"), "top"
    static = bags.static(("base_link", frame, bags.pose(0.6, 0, 2)))
    bag = bags.write(tmp_path / "drive", [("/tf_static", T0, static), ("/points", T0, message)])
    assert_same_labels(*records(tapetum(*lidar, bag, "--json")), expected)


@needs_data
@pytest.mark.parametrize("name", ["rosbags_synthetic.db3", "rosbags_synthetic.mcap"])
def test_the_sample_bags_are_read(name, lidar):
    bag = DATA / "lidar" / name
    (report,) = records(tapetum("inspect", bag, "--json"))
    assert len(report["topics"]) == 94 and report["warnings"] == []
    found = records(tapetum(*lidar, bag, "--pose", "0,0,0", "--json"))
    assert [record["num_points"] for record in found] == [3, 3]


@needs_data
@pytest.mark.parametrize("scene", ["nuscenes_ca9a282c", "nuscenes_fd842039"])
def test_real_frames_give_what_their_files_do(scene, surround, native_command, tmp_path):
    """The bag has the fixed mounts; the samples have nuScenes' own compensated poses."""
    folder = DATA / "surround" / scene
    facts = json.loads((folder / "frame.json").read_text())
    cameras, lidar_top = facts["cameras"], rigid(facts["T_ego_from_lidar"])
    mounts = {name: rigid(one["T_ego_from_camera"]) for name, one in cameras.items()}
    seen = {name: lidar_top @ rigid(one["T_lidar_from_camera"]) for name, one in cameras.items()}
    moved = {name: seen[name] @ np.linalg.inv(mounts[name]) for name in cameras}
    links = [("base_link", *link) for link in [*mounts.items(), ("LIDAR_TOP", lidar_top)]]
    entries, samples = [("/tf_static", T0, bags.static(*links))], []
    for step in range(2):
        world = rigid(facts["T_world_from_ego"]) @ bags.pose(4 * step, yaw=0.1 * step)
        stamps = {name: T0 + (500 * step + 8 * i) * MS for i, name in enumerate(cameras)}
        now, listed = world @ moved["CAM_FRONT"], {}
        for name, one in cameras.items():
            at, jpeg = stamps[name], (folder / one["image"]).read_bytes()
            entries += [
                (f"/{name}/image_raw", at, bags.image(at, name, jpeg)),
                (
                    f"/{name}/camera_info",
                    at,
                    bags.camera_info(name, one["intrinsics"], (1600, 900)),
                ),
                ("/odom", at, bags.odometry(at, world @ moved[name], (8, 0, 0))),
            ]
            pose = np.linalg.inv(moved["CAM_FRONT"]) @ seen[name]
            listed[name] = {"intrinsics": one["intrinsics"], "T_ref_from_camera": pose}
        sample = {
            "images": {name: str(folder / one["image"]) for name, one in cameras.items()},
            "calibration": {"cameras": listed, "T_ref_from_lidar": lidar_top},
            "stream": {"T_world_from_ego": now},
            "ego": {"velocity": [8, 0, 0], "accel": 9.80665 * now[2, :3]},
        }
        samples.append(tmp_path / f"{step}.json")
        samples[-1].write_text(json.dumps(sample, default=np.ndarray.tolist))
    (tmp_path / "rig.yaml").write_text(json.dumps(bags.RIG))
    bag = bags.write(tmp_path / "drive", entries)
    found = records(
        tapetum(*surround, bag, "--rig", tmp_path / "rig.yaml", "--json", "--return-raw")
    )
    expected = records(run(native_command, *surround, *samples, "--json", "--return-raw"))
    assert [record["meta"]["stream"]["fresh"] for record in found] == [True, False]
    for ours, theirs in zip(found, expected, strict=True):
        for name in ("logits", "boxes"):
            # Poses that have been quaternions differ in their last bits.
            np.testing.assert_allclose(ours["raw"][name], theirs["raw"][name], rtol=0, atol=1e-5)


def rigid(matrix):
    """Without the shear of numbers that were once float32."""
    matrix = np.array(matrix)
    matrix[:3, :3] = Rotation.from_matrix(matrix[:3, :3]).as_matrix()
    return matrix


@pytest.mark.slow
def test_rerun_opens_what_we_write(lidar, surround, cameras, tmp_path):
    if "TAPETUM_RERUN_PYTHON" not in os.environ:
        pytest.skip(
            "TAPETUM_RERUN_PYTHON must name a Python with Rerun, as scripts/test --slow does"
        )
    env = {"PYTHONPATH": PACKAGE, "RERUN_ANALYTICS": "false", "HOME": tmp_path}
    env |= {"XDG_CONFIG_HOME": None, "XDG_DATA_HOME": None}

    def module(*arguments):
        return run(os.environ["TAPETUM_RERUN_PYTHON"], "-m", *arguments, env=env, cwd=tmp_path)

    module("rerun_cli", "analytics", "disable")
    bag = bags.write(tmp_path / "drive", STATIC + scans(3))
    module("tapetum", *lidar, bag, "-o", "lidar.rrd", "-o", "lidar.mcap")
    module("tapetum", *surround, *cameras, "-o", "surround.rrd")
    module("rerun_cli", "mcap", "convert", "lidar.mcap", "-o", "converted.rrd")
    for name, parts in [
        ("lidar.rrd", ["/base_link/points", "Points3D:class_ids", "Boxes3D:centers"]),
        ("surround.rrd", ["/base_link/CAM_BACK/image", "Pinhole:", "Boxes3D:labels"]),
        ("converted.rrd", ["/tapetum/points", "Points3D:positions"]),
    ]:
        module("rerun_cli", "rrd", "verify", name)
        printed = module("rerun_cli", "rrd", "print", name).stdout
        assert [part for part in parts if part not in printed] == []
