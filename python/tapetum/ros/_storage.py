"""One .mcap or .db3 file: through rosbags where that can read it, and otherwise by scanning."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar

from rosbags import rosbag2

from .._errors import Error, InputError
from . import _mcap_scan, _sqlite_scan
from ._compression import ZSTD_MAGIC, inflate_file
from ._messages import Message
from ._reader import Reader

# rosbags holds an MCAP file's index in memory, at 15 times its size. A scan holds none of it.
LARGEST_MCAP_INDEX = 2 << 20

Kind = TypeVar("Kind")


def _checked(value: object, kind: type[Kind]) -> Kind:
    """Any column of SQLite's can hold any type, and rosbags passes on what a damaged one does."""
    if not isinstance(value, kind):
        raise TypeError(f"the file has {type(value).__name__} in place of {kind.__name__}")
    return value


class IndexedReader(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._reader: Any = None
        reader = self._opened()
        for connection in reader.connections:
            topic, kind = _checked(connection.topic, str), _checked(connection.msgtype, str)
            self.counts[topic, kind] += connection.msgcount
        if reader.message_count:
            self._cover(_checked(reader.start_time, int), _checked(reader.end_time, int) - 1)

    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Message]:
        reader = self._opened()
        connections = [one for one in reader.connections if one.topic in topics]
        found = 0
        for connection, logged, data in reader.messages(connections, start, stop):
            found += 1
            yield Message(connection.topic, _checked(logged, int), _checked(data, bytes))
        # A file whose chunks have no message indexes gives nothing, and no error.
        if not found and self._path.suffix == ".mcap":
            raise LookupError("the index lacks these topics")

    def release(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()

    def _opened(self) -> Any:
        if self._reader is None:
            reader = rosbag2.Reader(self._path)
            reader.open()
            self._reader = reader
        return self._reader


class Storage:
    """`scratch` is a new name in a temporary folder, for copies and links."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self._plain = _plain_form(path, scratch)
        self.reader = self._indexed() or self._scanned()

    def holds(self, topics: Collection[str], start: int, stop: int) -> bool:
        reader = self.reader
        has_topic = any(count and name in topics for (name, _), count in reader.counts.items())
        return has_topic and start <= reader.last and reader.first < stop

    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Message]:
        # To resume after damage: the last time given, and each topic's messages given at it.
        latest, given = start, Counter[str]()
        try:
            for message in self.reader.messages(topics, start, stop):
                if message.logged != latest:
                    latest = message.logged
                    given.clear()
                given[message.topic] += 1
                yield message
        except Exception:
            if not isinstance(self.reader, IndexedReader):
                raise
            self.reader.release()
            self.reader = self._scanned()
            for message in self.reader.messages(topics, latest, stop):
                if message.logged == latest and given[message.topic]:
                    given[message.topic] -= 1
                else:
                    yield message

    def _indexed(self) -> Reader | None:
        if (
            self._plain.suffix == ".mcap"
            and _mcap_scan.index_size(self._plain) > LARGEST_MCAP_INDEX
        ):
            return None
        if self._plain.suffix == ".db3" and _sqlite_scan.ends_within_a_page(self._plain):
            return None
        # Damage makes rosbags raise whatever its parsing trips over.
        with suppress(Exception):
            return IndexedReader(self._plain)
        return None

    def _scanned(self) -> Reader:
        is_mcap = self._plain.suffix == ".mcap"
        return (_mcap_scan.McapScan if is_mcap else _sqlite_scan.SqliteScan)(self._plain)


def _beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _plain_form(path: Path, scratch: Path) -> Path:
    """Uncompressed, and under a name that says its format and is safe in SQLite's URIs."""
    source = path.resolve()
    if _beginning(source).startswith(ZSTD_MAGIC):
        try:
            inflate_file(source, scratch)
        except OSError as error:
            raise Error(
                f"cannot unpack {str(path)!r} under {gettempdir()!r}: {error.strerror}; TMPDIR "
                "names another folder"
            ) from None
        source = scratch
    beginning = _beginning(source)
    if beginning.startswith(b"#ROSBAG"):
        raise InputError(
            f"{str(path)!r} is a ROS 1 bag; convert it with: rosbags-convert --src BAG --dst FOLDER"
        )
    # A recorder that was killed may leave its newest file empty, or nearly.
    is_mcap = _mcap_scan.MAGIC.startswith(beginning[: len(_mcap_scan.MAGIC)])
    if not is_mcap and not _sqlite_scan.MAGIC.startswith(beginning):
        raise InputError(f"{str(path)!r} is not a ROS 2 bag: it is neither MCAP nor SQLite")
    plain = scratch.with_suffix(".mcap" if is_mcap else ".db3")
    log = Path(f"{source}-wal")
    if is_mcap or not log.exists() or log.stat().st_size == 0:
        plain.symlink_to(source)
        return plain
    # It may also leave the last messages in SQLite's log. Taking them in changes the file.
    shutil.copyfile(source, plain)
    shutil.copyfile(log, f"{plain}-wal")
    with closing(sqlite3.connect(plain)) as database, suppress(*_sqlite_scan.DAMAGE):
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return plain
