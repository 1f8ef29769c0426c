"""Every way in which a bag is stored, whole and damaged."""

import shutil
import sqlite3
import tracemalloc
import warnings
from contextlib import closing

import bags
import numpy as np
import pytest
from bags import MS, T0
from mcap.writer import CompressionType, IndexType, Writer

from tapetum import ClosedError, InputError, TapetumWarning
from tapetum.ros import Bag, Clouds, _storage

pytestmark = pytest.mark.filterwarnings("error")
POINTS = np.float32(np.random.default_rng(0).uniform(0, 9, (20, 8000, 4)))
ENTRIES = [
    ("/points", T0 + 100 * MS * i, bags.cloud(T0 + 100 * MS * i, rows))
    for i, rows in enumerate(POINTS)
]


def read(*paths, **window):
    with Bag(*paths) as bag:
        return np.array([frame.arguments["points"].points for frame in Clouds(bag, **window)])


def storage_file(folder):
    return next(path for path in folder.iterdir() if path.suffix != ".yaml")


def write_officially(path, **options):
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 300_000, **options})
        writer.start("ros2")
        channel = writer.register_channel(
            "/points", "cdr", writer.register_schema("sensor_msgs/msg/PointCloud2", "ros2msg", b"")
        )
        other = writer.register_channel("/late", "cdr", writer.register_schema("a/msg/B", "", b""))
        for _, logged, message in ENTRIES:
            writer.add_message(channel, logged, bags.serialised(message)[1], logged)
            if logged == ENTRIES[7][1]:
                writer.add_message(other, logged, b"\0\1\0\0", logged)
        writer.finish()
    return path


@pytest.mark.parametrize(
    "form",
    [
        *(("mcap", mode) for mode in ("none", "storage", "message", "file")),
        *(("sqlite3", mode) for mode in ("none", "message", "file")),
    ],
)
def test_whole_and_cut_off(form, tmp_path):
    folder = bags.write(tmp_path / "drive", ENTRIES, *form).rename(tmp_path / "drive #1? 100%")
    file = storage_file(folder)
    for path in (folder, file, folder / "metadata.yaml"):
        assert np.array_equal(read(path), POINTS)
    assert np.array_equal(read(folder, start=0.3, end=0.9), POINTS[3:9])

    (folder / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 58 // 100])
    with pytest.warns(TapetumWarning, match="is cut off"):
        found = read(folder)
    # zstd gives only whole blocks, which are about as long as a message.
    assert len(found) in ((10, 11) if form[1] in ("storage", "file") else (11,))
    assert np.array_equal(found, POINTS[: len(found)])


@pytest.mark.parametrize("largest_indexed", [0, 1 << 40])
@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.LZ4},
        {"use_chunking": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
    ],
)
def test_the_official_writers_files(options, largest_indexed, tmp_path, monkeypatch):
    monkeypatch.setattr(_storage, "LARGEST_MCAP_INDEX", largest_indexed)
    path = write_officially(tmp_path / "drive.mcap", **options)
    with Bag(path) as bag:
        assert [topic.messages for topic in bag.topics.values()] == [1, 20]
        assert (bag.start_ns, bag.end_ns) == (T0, T0 + 1900 * MS)
    assert np.array_equal(read(path), POINTS)
    assert np.array_equal(read(path, start=1.1, end=1.5), POINTS[11:15])


def test_a_damaged_chunk_costs_only_itself(tmp_path):
    path = write_officially(tmp_path / "drive.mcap")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)
    with pytest.warns(TapetumWarning, match="damaged"):
        assert np.array_equal(read(path), np.delete(POINTS, [9, 10, 11], axis=0))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_cut_anywhere_leaves_a_beginning(storage, tmp_path):
    warnings.simplefilter("ignore", TapetumWarning)
    small = [(topic, at, bags.cloud(at, POINTS[0, :50])) for topic, at, _ in ENTRIES]
    file = storage_file(bags.write(tmp_path / "drive", small, storage))
    whole, counts = file.read_bytes(), []
    for length in [*range(20), *range(20, len(whole), len(whole) // 150), len(whole) - 1]:
        file.write_bytes(whole[:length])
        with Bag(file) as bag:
            found = [message.data for message in bag.messages(["/points"])]
        assert found == [bags.serialised(entry[2])[1] for entry in small[: len(found)]]
        counts.append(len(found))
    assert counts == sorted(counts) and counts[-1] >= 16


def test_a_split_bag_is_read_in_order_of_time(tmp_path):
    (folder := tmp_path / "drive").mkdir()
    names = [f"drive_{number}.mcap" for number in range(8, 12)]
    for index, name in enumerate(names):
        part = bags.write(tmp_path / name, ENTRIES[5 * index : 5 * index + 5])
        storage_file(part).rename(folder / name)
    assert np.array_equal(read(folder), POINTS)
    assert np.array_equal(read(*sorted(folder.iterdir()), start=0.4, end=1.2), POINTS[4:12])

    listing = f"rosbag2_bagfile_information:\n  relative_file_paths: {names}\n"
    (folder / "metadata.yaml").write_text(listing)
    (folder / names[1]).rename(folder / "results.mcap")
    with pytest.warns(TapetumWarning, match="drive_9.mcap' is missing"):
        assert np.array_equal(read(folder), np.delete(POINTS, range(5, 10), axis=0))


def test_bags_that_were_recorded_side_by_side_are_merged(tmp_path):
    shares = [ENTRIES[0:10:2], ENTRIES[10::2], ENTRIES[1::2]]
    folders = [bags.write(tmp_path / str(index), share) for index, share in enumerate(shares)]
    assert np.array_equal(read(*folders), POINTS)
    assert np.array_equal(read(*folders, start=np.int64(1), end=1.3), POINTS[10:13])


def test_a_type_without_a_definition_is_no_damage(tmp_path):
    file = storage_file(bags.write(tmp_path / "drive", ENTRIES, "sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown'")
    assert np.array_equal(read(file), POINTS)


def test_a_window_of_a_file_without_message_indexes(tmp_path):
    path = write_officially(tmp_path / "drive.mcap", index_types=IndexType.CHUNK)
    with Bag(path) as bag:
        assert len(list(bag.messages(["/points"], T0 + 1000 * MS))) == 10


def test_messages_left_in_sqlites_log_are_read_and_the_bag_is_not_changed(tmp_path):
    file = storage_file(bags.write(tmp_path / "live", ENTRIES[:2], "sqlite3"))
    database = sqlite3.connect(file, isolation_level=None)
    database.execute("PRAGMA journal_mode=WAL")
    row = (ENTRIES[2][1], bags.serialised(ENTRIES[2][2])[1])
    database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", row)
    killed = shutil.copytree(file.parent, tmp_path / "killed")
    database.close()
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert np.array_equal(read(killed), POINTS[:3])
    assert before == {path: path.read_bytes() for path in killed.iterdir()}


@pytest.mark.parametrize(("storage", "step"), [("mcap", 100), ("sqlite3", 100), ("sqlite3", 0)])
def test_frames_are_not_kept(storage, step, tmp_path):
    """A simulator's clock may stand still."""

    def peak(count):
        entries = (
            (topic, T0 + i * step * MS, message)
            for i in range(count)
            for topic, _, message in ENTRIES[:1]
        )
        folder = bags.write(tmp_path / str(count), entries, storage)
        tracemalloc.start()
        with Bag(folder) as bag:
            assert sum(1 for _ in Clouds(bag)) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(30) + POINTS[0].nbytes > peak(300)


def test_a_long_index_is_not_held(tmp_path, monkeypatch):
    path = tmp_path / "long.mcap"
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=1, compression=CompressionType.NONE)
        writer.start("ros2")
        channel = writer.register_channel("/a", "cdr", writer.register_schema("a/msg/B", "", b""))
        for logged in range(1000):
            writer.add_message(channel, logged, b"\0\1\0\0", logged)
        writer.finish()
    monkeypatch.setattr(_storage, "LARGEST_MCAP_INDEX", 50_000)
    tracemalloc.start()
    with Bag(path) as bag:
        assert sum(1 for _ in bag.messages(["/a"])) == 1000
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most < 200_000


def test_what_is_no_bag_is_named(tmp_path):
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n" + bytes(99))
    (tmp_path / "text.mcap").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "empty").mkdir()
    for name, words in [
        ("old.bag", "rosbags-convert"),
        ("text.mcap", "neither MCAP nor SQLite"),
        ("empty", "has no .mcap or .db3"),
        ("absent.db3", "No such file"),
    ]:
        with pytest.raises(InputError, match=words):
            Bag(tmp_path / name)
    with Bag(bags.write(tmp_path / "drive", ENTRIES[:1])) as bag:
        clouds = Clouds(bag)
    with pytest.raises(ClosedError):
        next(iter(clouds))
