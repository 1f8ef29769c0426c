"""Bags with changed bytes are read as far as they can be, or refused with an InputError."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import bags
import numpy as np
import pytest
from bags import MS, T0
from mcap.writer import CompressionType, IndexType, Writer

from tapetum import InputError
from tapetum.ros import Bag, Clouds, _storage, describe

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::tapetum.TapetumWarning")
POINTS = np.zeros((300, 4))
# The last cloud is longer than a page of SQLite's.
ENTRIES = [("/tf_static", T0, bags.static(("base_link", "top", bags.pose(z=2))))] + [
    ("/points", T0 + 100 * MS * i, bags.cloud(T0 + 100 * MS * i, POINTS[:count], "top"))
    for i, count in enumerate([1, 2, 3, 4, 300])
]
OFFICIAL = {
    "lz4": {"compression": CompressionType.LZ4},
    "unchunked": {"use_chunking": False},
    "unindexed": {"compression": CompressionType.NONE, "index_types": IndexType.NONE},
}
FORMS = [
    *(f"mcap-{mode}" for mode in ("none", "storage", "message", "file")),
    *(f"sqlite3-{mode}" for mode in ("none", "message", "file")),
    *OFFICIAL,
]


def seeds(usual):
    """As in tests/support/dice.h: TAPETUM_SEEDS is COUNT or FIRST-LAST."""
    first, _, last = os.environ.get("TAPETUM_SEEDS", str(usual)).rpartition("-")
    return range(int(first or 1), int(last) + 1)


def whole_file(form, folder):
    if form not in OFFICIAL:
        drive = bags.write(folder / "drive", ENTRIES, *form.split("-"))
        return next(path for path in drive.iterdir() if path.suffix != ".yaml")
    path, channels = folder / "drive.mcap", {}
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=400, enable_crcs=False, **OFFICIAL[form])
        writer.start("ros2")
        for topic, logged, message in ENTRIES:
            kind, data = bags.serialised(message)
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], logged, data, logged)
        writer.finish()
    return path


def places_in(whole):
    """Those near a byte that is neither text nor padding, as lengths, offsets and times are."""
    data = np.frombuffer(whole, np.uint8)
    is_binary = ~np.isin(data, [0, ord("\n"), *range(ord(" "), 127)])
    return np.flatnonzero(np.convolve(is_binary, np.ones(15), "same")).tolist()


def damaged(whole, places, dice):
    data = bytearray(whole)
    for _ in range(dice.choice([1, 1, 2, 4, 16])):
        at, length = dice.choice(places), dice.choice([1, 1, 2, 4, 8])
        flipped = bytes([data[at] ^ 1 << dice.randrange(8)])
        new = dice.choice([flipped, dice.randbytes(length), bytes(length), b"\xff" * length])
        data[at : at + len(new)] = new
    return data[: dice.choice(places) if dice.random() < 0.1 else len(whole)]


def read(path):
    with Bag(path) as bag:
        for message in bag.messages(bag.topics):
            assert list(map(type, message)) == [str, int, bytes]
        json.dumps(describe(bag), allow_nan=False)
        return len(list(Clouds(bag)))


@pytest.mark.parametrize("scans", [False, True], ids=["indexed", "scanned"])
@pytest.mark.parametrize("form", FORMS)
def test_changed_bytes_raise_only_input_errors(form, scans, tmp_path, monkeypatch):
    if scans:
        monkeypatch.setattr(_storage.Storage, "_indexed", lambda _: None)
    file = whole_file(form, tmp_path)
    assert read(file) == 5
    whole = file.read_bytes()
    places = places_in(whole)
    for seed in seeds(25):
        file.write_bytes(damaged(whole, places, random.Random(seed)))
        try:
            with suppress(InputError):
                read(file)
        except Exception as error:
            raise AssertionError(f"TAPETUM_SEEDS={seed}-{seed}") from error


@pytest.mark.parametrize(
    "change",
    [
        "messages SET data = 7",
        "messages SET timestamp = 'noon'",
        "messages SET timestamp = 0.5",
        "topics SET name = x'00'",
    ],
)
def test_a_column_of_another_type_costs_only_its_row(change, tmp_path):
    file = whole_file("sqlite3-none", tmp_path)
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(f"UPDATE {change} WHERE id = 2")
    with Bag(file) as bag:
        assert len(list(bag.messages(bag.topics))) == (1 if "topics" in change else 5)


@pytest.mark.parametrize("has_log", [False, True])
def test_a_schema_that_is_not_text_costs_nothing(has_log, tmp_path):
    file = whole_file("sqlite3-none", tmp_path)
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        if has_log:
            database.execute("PRAGMA journal_mode=WAL")
            database.execute("UPDATE schema SET ros_distro = 'other'")
        killed = shutil.copytree(file.parent, tmp_path / "killed") / file.name
    killed.write_bytes(killed.read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE"))
    assert read(killed) == 5


def test_a_huge_quaternion_is_refused(tmp_path):
    links = bags.static(("base_link", "top", bags.pose()))
    links.transforms[0].transform.rotation.w = 1e300
    drive = bags.write(tmp_path / "drive", [("/tf_static", T0, links), *ENTRIES[1:]])
    with pytest.raises(InputError, match="is not a pose"):
        read(drive)
